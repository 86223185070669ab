# An install that uses most of the chart.
prometheus:
  url: https://metrics.example/prometheus
  matchers: {cluster: 7}
  params: {dedup: true}
  timeout: 20s
  http:
    authorization: {credentials_file: /etc/tidetable/secrets/login/token}
    http_headers:
      X-Scope-OrgID: {values: [shop]}
  secrets: [login]
queries:
  requests: sum(rate(http_requests_total{namespace="${namespace}", pod=~"${pods}"}[2m]))
defaultReplicas: 3
trainEvaluatePeriod: 30m
defaults: {min-replicas: 2}
namespaces: [shop, search]
planner: {shards: 4}
webhook: {enabled: false}
priorityClassName: high
tolerations: [{operator: Exists}]
extraEnv: [{name: TZ, value: UTC}]
