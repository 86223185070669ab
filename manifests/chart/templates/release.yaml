{{- if .Values.releaseOnUninstall }}
{{- $release := list . "release" }}
{{- $applier := include "tidetable.name" (list . "applier") -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tidetable.metadata" $release | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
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
