{{/* The kinds of workload that the install serves. Values that were kept from an earlier release may lack the key. */}}
{{- define "tidetable.kinds" -}}
{{- $wanted := .Values.kinds | default dict -}}
- {group: apps, version: v1, resource: deployments}
{{- if dig "statefulSets" true $wanted }}
- {group: apps, version: v1, resource: statefulsets}
{{- end }}
{{- if dig "rollouts" true $wanted }}
- {group: argoproj.io, version: v1alpha1, resource: rollouts}
{{- end }}
{{- end }}
