{{- if include "tidetable.enabled" (list . "placeholders") }}
{{- $placeholder := list . "placeholder" }}
{{- $priority := dig "priority" -10 .Values.placeholders | int }}
{{- /* A class's value cannot change, so another value gets another name. */}}
{{- $class := print (include "tidetable.name" $placeholder) (ternary "" (toString $priority) (eq $priority -10)) -}}
# Below every ordinary pod, and the lowest for which Cluster Autoscaler still adds a node.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ $class }}
  labels:
    {{- include "tidetable.labels" $placeholder | nindent 4 }}
value: {{ $priority }}
preemptionPolicy: Never
description: Pods that hold room for a planned rise, and give way to any other.
---
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "tidetable.metadata" $placeholder | nindent 2 }}
spec:
  hard:
    {{- /* --reuse-values from a release without placeholders brings no defaults. */}}
    {{- merge (deepCopy (.Values.placeholders.limits | default dict)) (dict "pods" 100 "cpu" 100 "memory" "400Gi" "requests.nvidia.com/gpu" 16) | include "tidetable.strings" | trim | nindent 4 }}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ $class }}]}
---
# The applier adds a workload's size and placement.
apiVersion: v1
kind: PodTemplate
metadata:
  {{- include "tidetable.metadata" $placeholder | nindent 2 }}
template:
  metadata:
    {{- include "tidetable.podMetadata" $placeholder | nindent 4 }}
  spec:
    priorityClassName: {{ $class }}
    restartPolicy: Never
    terminationGracePeriodSeconds: 0
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      {{- toYaml .Values.podSecurityContext | nindent 6 }}
    {{- with .Values.imagePullSecrets }}
    imagePullSecrets:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    containers:
      - name: placeholder
        args: [placeholder]
        {{- include "tidetable.container" . | nindent 8 }}
{{- end }}
