{{- /* Takes the root context, how many pods the Job runs, and its annotations. */}}
{{- define "tidetable.release" }}
{{- $pods := index . 1 }}{{ $annotations := index . 2 }}
{{- with index . 0 }}
{{- $release := list . "release" }}
{{- $applier := include "tidetable.name" (list . "applier") }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tidetable.metadata" $release | nindent 2 }}
  annotations:
    {{- toYaml $annotations | nindent 4 }}
spec:
  # Only an indexed Job takes an apply that changes its completions.
  completionMode: Indexed
  completions: {{ $pods }}
  parallelism: {{ $pods }}
  backoffLimit: 2
  # Just under Helm's own timeout, so that a failure is reported as this Job's.
  activeDeadlineSeconds: 280
  template:
    metadata:
      {{- include "tidetable.podMetadata" $release | nindent 6 }}
    spec:
      serviceAccountName: {{ $applier }}
      restartPolicy: Never
      {{- include "tidetable.podSpec" . | nindent 6 }}
      containers:
        - name: release
          args:
            - release
            - -A
            - --stop-applier={{ .Release.Namespace }}/{{ $applier }}
            - --config=/etc/tidetable/config/config.yaml
          resources:
            {{- toYaml .Values.applier.resources | nindent 12 }}
          {{- include "tidetable.container" . | nindent 10 }}
          volumeMounts:
            {{- include "tidetable.configMount" . | nindent 12 }}
      volumes:
        {{- include "tidetable.configVolume" . | nindent 8 }}
{{- end }}
{{- end }}
{{- if .Values.releaseOnUninstall }}
{{- /*
An install that fails its check has nothing to hand back, and may have no image to do it with. So the Job is made before
the check with no pods, which completes it, and is removed after the check. If it is still there, an uninstall finds it done.
*/}}
{{- $connected := lookup "v1" "ConfigMap" .Release.Namespace "" }}
{{- if and $connected (not (lookup "v1" "ConfigMap" .Release.Namespace (include "tidetable.name" (list . "config")))) }}
{{- include "tidetable.release" (list . 0 (dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-weight" "-1" "helm.sh/hook-delete-policy" "before-hook-creation")) }}
{{- include "tidetable.release" (list . 0 (dict "helm.sh/hook" "pre-install,pre-upgrade,pre-rollback" "helm.sh/hook-weight" "3" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded")) }}
{{- end }}
{{- include "tidetable.release" (list . 1 (dict "helm.sh/hook" "pre-delete" "helm.sh/hook-delete-policy" "hook-failed,hook-succeeded" "helm.sh/hook-output-log-policy" "hook-failed")) }}
{{- end }}
