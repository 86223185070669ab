{{/* Each rule drops the applier's own labels, so that a new leader does not restart its clock. */}}
{{- define "tidetable.alerts" -}}
{{- $rules := .Values.monitoring.rules }}
{{- $ours := $rules.matchers | default (printf "job=%q" (include "tidetable.name" (list . "applier"))) }}
{{- $name := "{{ $labels.namespace }}/{{ $labels.deployment }}" -}}
groups:
  - name: tidetable
    rules:
      - alert: TidetableApplierAbsent
        expr: |-
          absent(tidetable_applier_leader{ {{- $ours -}} } == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No applier is leading, so nothing is being scaled.
          runbook_url: {{ print $rules.runbookURL "#applier-absent" | quote }}

      # The second half is for a workload that has never been planned.
      - alert: TidetableStaleSchedule
        expr: |-
          max by (namespace, deployment) (
            tidetable_schedule_age_seconds{ {{- $ours -}} } > {{ include "tidetable.seconds" $rules.staleAfter }}
            or (tidetable_schedule_trusted{ {{- $ours -}} } unless tidetable_schedule_age_seconds{ {{- $ours -}} })
          )
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The planner is not renewing the schedule of {{ $name }}.
          runbook_url: {{ print $rules.runbookURL "#stale-schedule" | quote }}

      # A workload that was scaled to 0 has no usage to know.
      - alert: TidetableUsageUnknown
        expr: |-
          max by (namespace, deployment) (tidetable_hold{ {{- $ours }}, reason="UsageUnknown"})
          unless on (namespace, deployment) tidetable_applied_replicas{ {{- $ours -}} } == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The usage of {{ $name }} is unknown, so it cannot scale down or meet a surge.
          runbook_url: {{ print $rules.runbookURL "#usage-unknown" | quote }}

      - alert: TidetableOverloaded
        expr: |-
          max by (namespace, deployment) (tidetable_overloaded{ {{- $ours -}} }) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The pods of {{ $name }} have more load than they can take.
          runbook_url: {{ print $rules.runbookURL "#overloaded" | quote }}

      - alert: TidetableAtMaximum
        expr: |-
          max by (namespace, deployment) (tidetable_decision_reason{ {{- $ours }}, reason="AtMaximum"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More replicas of {{ $name }} are needed than its maximum allows.
          runbook_url: {{ print $rules.runbookURL "#at-the-maximum" | quote }}

      - alert: TidetablePodsPending
        expr: |-
          max by (namespace, deployment) (tidetable_pending_pods{ {{- $ours -}} }) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pods of {{ $name }} are Pending, so it has less capacity than was asked for.
          runbook_url: {{ print $rules.runbookURL "#pods-pending" | quote }}

      # The applier raises this one only after 30 minutes.
      - alert: TidetableHeldTooLong
        expr: |-
          max by (namespace, deployment) (tidetable_problem{ {{- $ours }}, reason="HeldTooLong"})
        labels: {severity: warning}
        annotations:
          summary: A hold on {{ $name }} has lasted for over 30 minutes, so it may be running idle pods.
          runbook_url: {{ print $rules.runbookURL "#held-too-long" | quote }}

      - alert: TidetableWritesRefused
        expr: |-
          max by (namespace, deployment, reason) (
            tidetable_problem{ {{- $ours }}, reason=~"PodsRefused|ScheduleNotStored|HistoryNotStored|LedgerNotStored|WriteFailed"}
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The API server refuses what {{ $name }} needs ({{ "{{ $labels.reason }}" }}).
          runbook_url: {{ print $rules.runbookURL "#writes-refused" | quote }}

      - alert: TidetableTwoInstalls
        expr: |-
          count by (namespace) (max by (namespace, deployment) (tidetable_problem{ {{- $ours }}, reason="OtherInstall"}))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Two installs serve the namespace {{ "{{ $labels.namespace }}" }}.
          runbook_url: {{ print $rules.runbookURL "#two-installs" | quote }}

      - alert: TidetableOverrideForgotten
        expr: |-
          max by (namespace, deployment, control) (tidetable_control_age_seconds{ {{- $ours -}} }) > {{ include "tidetable.seconds" $rules.forgottenAfter }}
        labels: {severity: warning}
        annotations:
          summary: The control {{ "{{ $labels.control }}" }} has been on {{ $name }} for over {{ $rules.forgottenAfter }}.
          runbook_url: {{ print $rules.runbookURL "#override-forgotten" | quote }}
{{- end }}
