{{- /* Takes the root context, a component and further labels. */}}
{{- define "tidetable.monitoringMetadata" -}}
{{ include "tidetable.metadata" (slice . 0 2) }}
  {{- include "tidetable.strings" (last .) | replace "\n" "\n  " }}
{{- end }}

{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "tidetable.monitoringMetadata" (list $ "metrics" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tidetable
      app.kubernetes.io/instance: {{ quote $.Release.Name }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
      # The namespace label is the scaled Deployment's, and must not give way to the applier's.
      honorLabels: true
{{- end }}
{{- end }}

{{- with .Values.monitoring.rules }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "tidetable.monitoringMetadata" (list $ "alerts" .labels) | nindent 2 }}
spec:
  {{- include "tidetable.alerts" $ | nindent 2 }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tidetable.monitoringMetadata" (list $ "dashboard" .labels) | nindent 2 }}
data:
  tidetable.json: |
    {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
