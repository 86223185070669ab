{{- define "tidetable.rules.planner" -}}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list]}
{{- range include "tidetable.kinds" . | fromYamlArray }}
- {apiGroups: [{{ .group }}], resources: [{{ .resource }}], verbs: [list]}
{{- if not .version }}
- {apiGroups: [{{ .group }}], resources: [{{ .resource }}/scale], verbs: [get]}
{{- end }}
{{- end }}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
- {apiGroups: [""], resources: [persistentvolumeclaims, services], verbs: [get]}
{{- if include "tidetable.enabled" (list . "requests") }}
- {apiGroups: [""], resources: [limitranges, resourcequotas], verbs: [list]}
- {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list]}
{{- end }}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, update, delete]}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- define "tidetable.rules.applier" -}}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list]}
{{- range include "tidetable.kinds" . | fromYamlArray }}
- {apiGroups: [{{ .group }}], resources: [{{ .resource }}], verbs: [get, list, watch]}
- {apiGroups: [{{ .group }}], resources: [{{ .resource }}/scale], verbs: [get, update]}
{{- /* A sleeping workload gets an annotation. Kubernetes' own kinds take one through their status, which cannot change a pod. */}}
- {apiGroups: [{{ .group }}], resources: [{{ .resource }}{{ if eq .group "apps" }}/status{{ end }}], verbs: [patch]}
{{- end }}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [services], verbs: [get]}
{{- if include "tidetable.enabled" (list . "requests") }}
- {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
{{- end }}
{{- if include "tidetable.enabled" (list . "placeholders") }}
- {apiGroups: [""], resources: [resourcequotas], verbs: [list]}
{{- end }}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch, patch]}
{{- if dig "scaledObjects" true (.Values.kinds | default dict) }}
- {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list, watch]}
{{- end }}
{{- /* On OpenShift, giving an orphaned ConfigMap its owner takes the right to delete it. */}}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [events], verbs: [create]}
- {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
{{- end }}

{{- /* The ledger credits Tidetable only while an applier runs. */}}
{{- define "tidetable.rules.planner-self" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tidetable-applier], verbs: [get]}
{{- end }}

{{- /* In its own namespace the applier elects a leader, and is stopped before an uninstall. */}}
{{- define "tidetable.rules.applier-self" -}}
{{- $name := include "tidetable.name" (list . "applier") -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tidetable-applier], verbs: [get, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [apps], resources: [deployments], resourceNames: [{{ $name }}], verbs: [get]}
- {apiGroups: [apps], resources: [deployments/scale], resourceNames: [{{ $name }}], verbs: [get, update]}
- {apiGroups: [""], resources: [pods], verbs: [list]}
{{- if include "tidetable.enabled" (list . "placeholders") }}
- {apiGroups: [""], resources: [podtemplates], resourceNames: [{{ include "tidetable.name" (list . "placeholder") }}], verbs: [get]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, patch, delete]}
- {apiGroups: [apps], resources: [replicasets], verbs: [get, list, create, patch]}
- {apiGroups: [""], resources: [resourcequotas], resourceNames: [{{ include "tidetable.name" (list . "placeholder") }}], verbs: [get]}
{{- end }}
{{- end }}

{{- define "tidetable.rules.webhook" -}}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [{{ include "tidetable.name" (list . "webhook") }}]
  verbs: [list, watch, update]
{{- end }}

{{- /* The webhook lets an apply lower the count of a workload that is paused or released, and follows its Namespace's settings. */}}
{{- define "tidetable.rules.webhook-controls" -}}
- {apiGroups: [""], resources: [configmaps, namespaces, services], verbs: [get]}
{{- end }}

{{- define "tidetable.rules.webhook-self" -}}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "tidetable.name" (list . "webhook") }}]
  verbs: [list, watch, update]
{{- end }}

{{- /* Grants the named rules to their component in a namespace, or in the whole cluster where that is empty. */}}
{{- define "tidetable.grant" }}
{{- $root := index . 0 }}{{ $rules := index . 1 }}{{ $namespace := index . 2 }}
{{- $component := list $root (splitList "-" $rules | first) }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $name := include "tidetable.name" (list $root $rules) }}
{{- range $object := list $kind (print $kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $object }}
metadata:
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  name: {{ $name }}
  labels:
    {{- include "tidetable.labels" $component | nindent 4 }}
{{- if eq $object $kind }}
rules:
  {{- include (print "tidetable.rules." $rules) $root | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote $root.Release.Namespace }}, name: {{ include "tidetable.name" $component }}}
{{- end }}
{{- end }}
{{- end }}

{{- range $component := ternary (list "planner" "applier" "webhook") (list "planner" "applier") .Values.webhook.enabled }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tidetable.metadata" (list $ $component) | nindent 2 }}
  {{- with (get $.Values $component).serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- range $namespace := .Values.namespaces | default (list "") }}
{{- include "tidetable.grant" (list $ "planner" $namespace) }}
{{- include "tidetable.grant" (list $ "applier" $namespace) }}
{{- if $.Values.webhook.enabled }}
{{- include "tidetable.grant" (list $ "webhook-controls" $namespace) }}
{{- end }}
{{- end }}
{{- include "tidetable.grant" (list . "planner-self" .Release.Namespace) }}
{{- include "tidetable.grant" (list . "applier-self" .Release.Namespace) }}
{{- if .Values.webhook.enabled }}
{{- include "tidetable.grant" (list . "webhook" "") }}
{{- include "tidetable.grant" (list . "webhook-self" .Release.Namespace) }}
{{- end }}
