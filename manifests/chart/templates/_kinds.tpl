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
{{- /* These have no version here, and are read through their scale. */}}
{{- range dig "scalable" nil $wanted }}
- {group: {{ splitList "." . | rest | join "." }}, resource: {{ splitList "." . | first }}}
{{- end }}
{{- end }}
