{{- $applier := list . "applier" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tidetable.metadata" $applier | nindent 2 }}
spec:
  replicas: {{ .Values.applier.replicas }}
  selector:
    matchLabels:
      {{- include "tidetable.labels" $applier | nindent 6 }}
  template:
    metadata:
      {{- include "tidetable.podMetadata" $applier | nindent 6 }}
    spec:
      serviceAccountName: {{ include "tidetable.name" $applier }}
      {{- include "tidetable.podSpec" . | nindent 6 }}
      {{- include "tidetable.spread" $applier | nindent 6 }}
      containers:
        - name: applier
          args:
            - applier
            - --config=/etc/tidetable/config/config.yaml
            - --interval={{ .Values.applier.interval }}
            - --leader-elect
            - --leader-election-namespace={{ .Release.Namespace }}
            {{- if include "tidetable.enabled" (list . "placeholders") }}
            - --placeholders={{ include "tidetable.name" (list . "placeholder") }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          resources:
            {{- toYaml .Values.applier.resources | nindent 12 }}
          {{- include "tidetable.probes" . | nindent 10 }}
          {{- include "tidetable.querierContainer" . | nindent 10 }}
      volumes:
        {{- include "tidetable.querierVolumes" . | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tidetable.metadata" $applier | nindent 2 }}
spec:
  selector:
    {{- include "tidetable.labels" $applier | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
{{ include "tidetable.disruptionBudget" $applier }}
