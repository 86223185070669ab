{{/* Templates that take a list take the root context and the name of a component. */}}

{{/* Short enough that the CronJob's name stays within 52 characters. */}}
{{- define "tidetable.fullname" -}}
{{ ternary .Release.Name (printf "%s-tidetable" .Release.Name) (contains "tidetable" .Release.Name) | trunc 44 | trimSuffix "-" }}
{{- end }}

{{- define "tidetable.name" -}}
{{ include "tidetable.fullname" (first .) }}-{{ last . }}
{{- end }}

{{- define "tidetable.labels" -}}
app.kubernetes.io/name: tidetable
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "tidetable.clusterMetadata" -}}
name: {{ include "tidetable.name" . }}
labels:
  {{- include "tidetable.labels" . | nindent 2 }}
{{- end }}

{{- define "tidetable.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "tidetable.clusterMetadata" . }}
{{- end }}

{{- define "tidetable.podMetadata" -}}
{{- $ := first . -}}
labels:
  {{- merge (include "tidetable.labels" . | fromYaml) $.Values.podLabels | toYaml | nindent 2 }}
annotations:
  {{- merge (dict "checksum/config" (include "tidetable.config" $ | sha256sum)) $.Values.podAnnotations | toYaml | nindent 2 }}
{{- end }}

{{- define "tidetable.podSpec" -}}
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "tidetable.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "tidetable.configMount" -}}
- {name: config, mountPath: /etc/tidetable/config, readOnly: true}
{{- end }}

{{- define "tidetable.configVolume" -}}
- name: config
  configMap: {name: {{ include "tidetable.name" (list . "config") }}}
{{- end }}

{{/* Only the parts that query Prometheus get its credentials. */}}
{{- define "tidetable.querierContainer" -}}
{{ include "tidetable.container" . }}
{{- with .Values.extraEnv }}
env:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.envFrom }}
envFrom:
  {{- toYaml . | nindent 2 }}
{{- end }}
volumeMounts:
  {{- include "tidetable.configMount" . | nindent 2 }}
  {{- range $i, $name := .Values.prometheus.secrets }}
  - {name: secret-{{ $i }}, mountPath: /etc/tidetable/secrets/{{ $name }}, readOnly: true}
  {{- end }}
{{- end }}

{{- define "tidetable.querierVolumes" -}}
{{ include "tidetable.configVolume" . }}
{{- range $i, $name := .Values.prometheus.secrets }}
- name: secret-{{ $i }}
  secret: {secretName: {{ quote $name }}}
{{- end }}
{{- end }}

{{- define "tidetable.probes" -}}
livenessProbe:
  httpGet: {path: /healthz, port: health}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: health}
  timeoutSeconds: 5
  periodSeconds: 5
{{- end }}

{{- define "tidetable.spread" -}}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "tidetable.labels" . | nindent 8 }}
{{- end }}

{{- define "tidetable.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tidetable.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "tidetable.labels" . | nindent 6 }}
{{- end }}

{{/* Not empty if a feature is on. An upgrade with --reuse-values may lack its whole section. */}}
{{- define "tidetable.enabled" -}}
{{ if (get (first .).Values (last .) | default dict).enabled }}true{{ end }}
{{- end }}
