{{- /* Takes the root context, a name, the hooks, and whether the Job hands back. */}}
{{- define "tidetable.preflight" }}
{{- $ := index . 0 }}{{ $component := list $ (index . 1) }}{{ $handsBack := index . 3 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tidetable.metadata" $component | nindent 2 }}
  annotations:
    helm.sh/hook: {{ index . 2 }}
    helm.sh/hook-weight: {{ ternary "2" "1" $handsBack | quote }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
    {{- if $handsBack }}
    # Argo CD would run it before the first sync too, when its account does not exist.
    argocd.argoproj.io/hook: Skip
    {{- end }}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 280
  template:
    metadata:
      {{- include "tidetable.podMetadata" $component | nindent 6 }}
    spec:
      {{- if $handsBack }}
      serviceAccountName: {{ include "tidetable.name" (list $ "applier") }}
      {{- else }}
      automountServiceAccountToken: false
      {{- end }}
      restartPolicy: Never
      {{- include "tidetable.podSpec" $ | nindent 6 }}
      containers:
        - name: preflight
          args:
            - preflight
            - --config=/etc/tidetable/next/config.yaml
            {{- if $handsBack }}
            - --current=/etc/tidetable/config/config.yaml
            - --namespace={{ $.Release.Namespace }}
            {{- range include "tidetable.kinds" $ | fromYamlArray }}
            {{- if .version }}
            - --kinds={{ .resource }}
            {{- end }}
            {{- end }}
            {{- end }}
          resources:
            {{- toYaml $.Values.applier.resources | nindent 12 }}
          {{- include "tidetable.container" $ | nindent 10 }}
          volumeMounts:
            - {name: next, mountPath: /etc/tidetable/next, readOnly: true}
            {{- if $handsBack }}
            {{- include "tidetable.configMount" $ | nindent 12 }}
            {{- end }}
      volumes:
        - name: next
          configMap: {name: {{ include "tidetable.name" (list $ "next") }}}
        {{- if $handsBack }}
        {{- include "tidetable.configVolume" $ | nindent 8 }}
        {{- end }}
{{- end }}
{{- if or .Values.preflight (not (hasKey .Values "preflight")) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tidetable.metadata" (list . "next") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data:
  config.yaml: |
    {{- include "tidetable.config" . | nindent 4 }}
{{- include "tidetable.preflight" (list . "check" "pre-install,pre-upgrade" false) }}
{{- $current := lookup "v1" "ConfigMap" .Release.Namespace (include "tidetable.name" (list . "config")) }}
{{- $kinds := .Values.kinds | default dict }}
{{- $limited := or .Values.namespaces (not (and (dig "statefulSets" true $kinds) (dig "rollouts" true $kinds))) (dig "scalable" nil $kinds) (dig "data" "config.yaml" "" $current | fromYaml).scalable }}
{{- /* After a first install that failed its check, there is nothing to hand back, nor an account to do it. */}}
{{- if and $limited (or .Release.IsInstall $current) }}
{{- include "tidetable.preflight" (list . "handback" "pre-upgrade,pre-rollback" true) }}
{{- end }}
{{- end }}
