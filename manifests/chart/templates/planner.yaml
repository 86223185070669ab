{{- $planner := list . "planner" }}
{{- $schedule := include "tidetable.schedule" . }}
{{- /* A CronJob takes its zone in a field, and refuses the prefix. */}}
{{- $prefix := regexFind "^(CRON_)?TZ=[^ ]+ +" $schedule -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "tidetable.metadata" $planner | nindent 2 }}
spec:
  schedule: {{ trimPrefix $prefix $schedule | quote }}
  timeZone: {{ splitList "=" $prefix | last | trim | default "Etc/UTC" | quote }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 2
  jobTemplate:
    metadata:
      labels:
        {{- include "tidetable.labels" $planner | nindent 8 }}
    spec:
      # A hung run would block all later ones.
      activeDeadlineSeconds: {{ include "tidetable.seconds" .Values.planner.deadline | add 120 }}
      {{- if gt (int .Values.planner.shards) 1 }}
      completionMode: Indexed
      completions: {{ .Values.planner.shards }}
      parallelism: {{ .Values.planner.shards }}
      backoffLimitPerIndex: 1
      {{- else }}
      backoffLimit: 1
      {{- end }}
      template:
        metadata:
          {{- include "tidetable.podMetadata" $planner | nindent 10 }}
        spec:
          serviceAccountName: {{ include "tidetable.name" $planner }}
          restartPolicy: Never
          {{- include "tidetable.podSpec" . | nindent 10 }}
          containers:
            - name: planner
              args:
                - planner
                - --config=/etc/tidetable/config/config.yaml
                - --install-namespace={{ .Release.Namespace }}
                - --shards={{ .Values.planner.shards }}
                - --deadline={{ .Values.planner.deadline }}
              resources:
                {{- toYaml .Values.planner.resources | nindent 16 }}
              {{- include "tidetable.querierContainer" . | nindent 14 }}
          volumes:
            {{- include "tidetable.querierVolumes" . | nindent 12 }}
