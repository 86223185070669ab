# For promtool. Series are a sample a minute.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a standby alone is no applier, and nor is another install's leader
    interval: 1m
    input_series:
      - {series: 'tidetable_applier_leader{job="tidetable-applier", pod="a"}', values: 1x9 stale}
      - {series: 'tidetable_applier_leader{job="tidetable-applier", pod="b"}', values: 0x10 1x9 0x10}
      - {series: 'tidetable_applier_leader{job="other-tidetable-applier"}', values: 1x30}
    alert_rule_test:
      - {alertname: TidetableApplierAbsent, eval_time: 10m}
      - {alertname: TidetableApplierAbsent, eval_time: 14m}
      - alertname: TidetableApplierAbsent
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No applier is leading, so nothing is being scaled.
              runbook_url: docs/runbook.md#applier-absent

  - name: a schedule that ages or never comes is stale
    interval: 1m
    input_series:
      - {series: 'tidetable_schedule_age_seconds{job="tidetable-applier", namespace="shop", deployment="old"}', values: 0+60x200}
      - {series: 'tidetable_schedule_trusted{job="tidetable-applier", namespace="shop", deployment="old"}', values: 1x200}
      - {series: 'tidetable_schedule_age_seconds{job="tidetable-applier", namespace="shop", deployment="fresh"}', values: 600x200}
      - {series: 'tidetable_schedule_trusted{job="tidetable-applier", namespace="shop", deployment="fresh"}', values: 0x200}
      - {series: 'tidetable_schedule_trusted{job="tidetable-applier", namespace="shop", deployment="never"}', values: 0x200}
    alert_rule_test:
      - {alertname: TidetableStaleSchedule, eval_time: 55m}
      - alertname: TidetableStaleSchedule
        eval_time: 175m
        exp_alerts:
          - &never
            exp_labels: {severity: warning, namespace: shop, deployment: never}
            exp_annotations:
              summary: The planner is not renewing the schedule of shop/never.
              runbook_url: docs/runbook.md#stale-schedule
      - alertname: TidetableStaleSchedule
        eval_time: 185m
        exp_alerts:
          - *never
          - exp_labels: {severity: warning, namespace: shop, deployment: old}
            exp_annotations:
              summary: The planner is not renewing the schedule of shop/old.
              runbook_url: docs/runbook.md#stale-schedule

  - name: unknown usage fires across a change of leader, but not at 0 replicas
    interval: 1m
    input_series:
      - {series: 'tidetable_hold{job="tidetable-applier", pod="a", namespace="shop", deployment="web", reason="UsageUnknown"}', values: 1x9 stale}
      - {series: 'tidetable_hold{job="tidetable-applier", pod="b", namespace="shop", deployment="web", reason="UsageUnknown"}', values: _x10 1x10}
      - {series: 'tidetable_applied_replicas{job="tidetable-applier", namespace="shop", deployment="web"}', values: 3x20}
      - {series: 'tidetable_hold{job="tidetable-applier", namespace="shop", deployment="off", reason="UsageUnknown"}', values: 1x20}
      - {series: 'tidetable_applied_replicas{job="tidetable-applier", namespace="shop", deployment="off"}', values: 0x20}
      - {series: 'tidetable_hold{job="tidetable-applier", namespace="shop", deployment="new", reason="RollingOut"}', values: 1x20}
    alert_rule_test:
      - {alertname: TidetableUsageUnknown, eval_time: 14m}
      - alertname: TidetableUsageUnknown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, deployment: web}
            exp_annotations:
              summary: The usage of shop/web is unknown, so it cannot scale down or meet a surge.
              runbook_url: docs/runbook.md#usage-unknown

  - name: the maximum and Pending pods fire only when they last
    interval: 1m
    input_series:
      - {series: 'tidetable_decision_reason{job="tidetable-applier", namespace="shop", deployment="web", reason="AtMaximum"}', values: 1x20}
      - {series: 'tidetable_decision_reason{job="tidetable-applier", namespace="shop", deployment="brief", reason="AtMaximum"}', values: 1x9 stale}
      - {series: 'tidetable_decision_reason{job="tidetable-applier", namespace="shop", deployment="calm", reason="Scheduled"}', values: 1x20}
      - {series: 'tidetable_pending_pods{job="tidetable-applier", namespace="shop", deployment="web"}', values: 2x20}
      - {series: 'tidetable_pending_pods{job="tidetable-applier", namespace="shop", deployment="brief"}', values: 0x9 4x10}
    alert_rule_test:
      - alertname: TidetableAtMaximum
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, deployment: web}
            exp_annotations:
              summary: More replicas of shop/web are needed than its maximum allows.
              runbook_url: docs/runbook.md#at-the-maximum
      - alertname: TidetablePodsPending
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, deployment: web}
            exp_annotations:
              summary: Pods of shop/web are Pending, so it has less capacity than was asked for.
              runbook_url: docs/runbook.md#pods-pending

  - name: an override is forgotten after a day
    interval: 1m
    input_series:
      - {series: 'tidetable_control_age_seconds{job="tidetable-applier", namespace="shop", deployment="web", control="paused"}', values: 86100+60x10}
    alert_rule_test:
      - {alertname: TidetableOverrideForgotten, eval_time: 4m}
      - alertname: TidetableOverrideForgotten
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, deployment: web, control: paused}
            exp_annotations:
              summary: The control paused has been on shop/web for over 24h.
              runbook_url: docs/runbook.md#override-forgotten

  - name: a long hold fires at once, and refusals and a second install when they last
    interval: 1m
    input_series:
      - {series: 'tidetable_problem{job="tidetable-applier", namespace="shop", deployment="web", reason="HeldTooLong"}', values: 1x20}
      - {series: 'tidetable_problem{job="tidetable-applier", namespace="shop", deployment="web", reason="PodsRefused"}', values: 1x20}
      - {series: 'tidetable_problem{job="tidetable-applier", namespace="shop", deployment="brief", reason="WriteFailed"}', values: 1x2 stale}
      - {series: 'tidetable_problem{job="tidetable-applier", namespace="shop", deployment="web", reason="OtherInstall"}', values: 1x20}
      - {series: 'tidetable_problem{job="tidetable-applier", namespace="shop", deployment="api", reason="OtherInstall"}', values: 1x20}
    alert_rule_test:
      - alertname: TidetableHeldTooLong
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, deployment: web}
            exp_annotations:
              summary: A hold on shop/web has lasted for over 30 minutes, so it may be running idle pods.
              runbook_url: docs/runbook.md#held-too-long
      - alertname: TidetableWritesRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, deployment: web, reason: PodsRefused}
            exp_annotations:
              summary: The API server refuses what shop/web needs (PodsRefused).
              runbook_url: docs/runbook.md#writes-refused
      - {alertname: TidetableTwoInstalls, eval_time: 14m}
      - alertname: TidetableTwoInstalls
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop}
            exp_annotations:
              summary: Two installs serve the namespace shop.
              runbook_url: docs/runbook.md#two-installs

  - name: pods that stay overloaded
    interval: 1m
    input_series:
      - {series: 'tidetable_overloaded{job="tidetable-applier", namespace="shop", deployment="web"}', values: 1x20}
      - {series: 'tidetable_overloaded{job="tidetable-applier", namespace="shop", deployment="surging"}', values: 1x3 0x20}
    alert_rule_test:
      - {alertname: TidetableOverloaded, eval_time: 9m}
      - alertname: TidetableOverloaded
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, deployment: web}
            exp_annotations:
              summary: The pods of shop/web have more load than they can take.
              runbook_url: docs/runbook.md#overloaded
