image:
  # A packaged chart names its release's image. From source, build one with `make image`.
  repository: tidetable
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

prometheus:
  # Required. Where cAdvisor's metrics can be queried, with any path prefix.
  url: ""
  # Where live usage is read, if not at url.
  liveURL: ""
  # Labels that every query must match, such as {cluster: east}.
  matchers: {}
  # Parameters added to every request. An empty value removes one that is sent by default.
  params: {}
  # Empty means that it is detected.
  scrapeInterval: ""
  # Of one query. Empty means the built-in default, as does 0 below.
  timeout: ""
  maxConcurrentQueries: 0
  # Authentication, TLS and headers, written as in Prometheus' own <http_config>. Secrets are given as files only.
  http: {}
  # For Amazon's managed Prometheus, add sigv4, written as in Prometheus' own configuration: {region: eu-west-1}.
  # Secrets in this namespace, each mounted at /etc/tidetable/secrets/NAME in the planner and the applier.
  secrets: []

# Named queries that a workload may use as targets, in a guard or in a backlog. ${namespace}, ${kind}, ${deployment}, ${pods} and ${matchers} are filled in.
# A query is run only for the workloads that name it. Each latency is the 95th percentile in seconds, and has no value under 60 requests in 2 minutes.
queries:
  http-latency: >-
    histogram_quantile(0.95, sum by (le) (rate(http_request_duration_seconds_bucket{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m])))
    and on () sum(increase(http_request_duration_seconds_count{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m])) >= 60
  http-rps: sum(rate(http_request_duration_seconds_count{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m]))
  nginx-latency: >-
    histogram_quantile(0.95, sum by (le) (rate(nginx_ingress_controller_request_duration_seconds_bucket{exported_namespace="${namespace}",exported_service="${deployment}",${matchers}}[2m])))
    and on () sum(increase(nginx_ingress_controller_request_duration_seconds_count{exported_namespace="${namespace}",exported_service="${deployment}",${matchers}}[2m])) >= 60
  nginx-rps: sum(rate(nginx_ingress_controller_request_duration_seconds_count{exported_namespace="${namespace}",exported_service="${deployment}",${matchers}}[2m]))
  istio-latency: >-
    histogram_quantile(0.95, sum by (le) (rate(istio_request_duration_milliseconds_bucket{reporter="destination",destination_workload_namespace="${namespace}",destination_workload="${deployment}",${matchers}}[2m]))) / 1000
    and on () sum(increase(istio_request_duration_milliseconds_count{reporter="destination",destination_workload_namespace="${namespace}",destination_workload="${deployment}",${matchers}}[2m])) >= 60
  istio-rps: sum(rate(istio_request_duration_milliseconds_count{reporter="destination",destination_workload_namespace="${namespace}",destination_workload="${deployment}",${matchers}}[2m]))
  # Each of these pairs is the work that arrives in a second, and the work that waits. Adapt their labels to how your queues are named.
  kafka-jobs: sum(rate(kafka_topic_partition_current_offset{topic="${namespace}.${deployment}",${matchers}}[2m]))
  kafka-queue: sum(clamp_min(kafka_consumergroup_lag{consumergroup="${deployment}",topic="${namespace}.${deployment}",${matchers}}, 0))
  rabbitmq-jobs: sum(rate(rabbitmq_detailed_queue_exchange_messages_published_total{vhost="${namespace}",queue="${deployment}",${matchers}}[2m]))
  rabbitmq-queue: sum(rabbitmq_detailed_queue_messages_ready{vhost="${namespace}",queue="${deployment}",${matchers}})
  sqs-jobs: sum(aws_sqs_number_of_messages_sent_sum{dimension_QueueName="${namespace}_${deployment}",${matchers}}) / 300
  sqs-queue: sum(aws_sqs_approximate_number_of_messages_visible_average{dimension_QueueName="${namespace}_${deployment}",${matchers}})
  nats-jobs: max(rate(jetstream_stream_last_seq{stream_name="${namespace}_${deployment}",${matchers}}[2m]))
  nats-queue: sum(jetstream_consumer_num_pending{is_consumer_leader="true",stream_name="${namespace}_${deployment}",${matchers}})
  vllm-jobs: clamp_min(sum(rate(vllm:request_success_total{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m])) + sum(deriv(vllm:num_requests_waiting{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m])) + sum(deriv(vllm:num_requests_running{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m])), 0)
  vllm-queue: sum(vllm:num_requests_waiting{namespace="${namespace}",pod=~"${pods}",${matchers}})
  sglang-jobs: clamp_min(sum(rate(sglang:num_requests_total{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m])) + sum(deriv(sglang:num_queue_reqs{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m])) + sum(deriv(sglang:num_running_reqs{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m])), 0)
  sglang-queue: sum(sglang:num_queue_reqs{namespace="${namespace}",pod=~"${pods}",${matchers}})

# The least default-replicas of a newly opted-in workload. 0 means its count at opt-in.
defaultReplicas: 0
# How often a workload is replanned: a duration or a cron expression. Empty means at every run of the planner.
trainEvaluatePeriod: ""
# Install-wide defaults for any other setting, such as {scale-down-delay: 10m}.
defaults: {}

# The namespaces to serve, with Roles only. Empty means all of them.
namespaces: []
# The kinds to serve beside Deployments. Turn off one whose rights you cannot grant. The Rollouts CRD need not be installed.
kinds:
  statefulSets: true
  rollouts: true
  # KEDA's are only read, to stay out of a workload while its ScaledObject is paused.
  scaledObjects: true
  # Any others that have a scale subresource, such as leaderworkersets.leaderworkerset.x-k8s.io.
  scalable: []
# How long a new pod's CPU counts as start-up, and not as load.
warmUp: 1m

# The requests of the three parts fit 1,000 Deployments. See docs/scaling-out.md.
planner:
  # The CronJob's schedule. Empty means every 15 minutes, or trainEvaluatePeriod if that is shorter or a cron expression.
  schedule: ""
  # How many pods share one run.
  shards: 1
  # When a run stops taking up Deployments. The stalest go first.
  deadline: 10m
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}

applier:
  replicas: 2
  # How often live usage is read. Under a schedule whose slots are shorter, it is read three times as often.
  interval: 15s
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

webhook:
  # Without it, and with namespaces set, the install creates nothing cluster-wide.
  enabled: true
  replicas: 2
  # The longest that a deploy waits for an unreachable webhook.
  timeoutSeconds: 3
  resources:
    requests: {cpu: 10m, memory: 80Mi}
    limits: {memory: 192Mi}

# Lets workloads ask for tidetable.io/requests=auto. The applier may then resize pods, and the webhook sees new ones. See docs/requests.md.
requests:
  enabled: false

# Pods that ask for room ahead of a rise, for workloads with node-time-to-start. See docs/nodes.md.
placeholders:
  # Lets the applier run pods in this namespace.
  enabled: false
  # Of all placeholders together, as a ResourceQuota's hard limits. Add any other extended resource that your pods use.
  limits: {pods: 100, cpu: 100, memory: 400Gi, requests.nvidia.com/gpu: 16}
  priority: -10

# Before an install or an upgrade, check the configuration in a Job, and hand back what `namespaces` and `kinds` drop.
preflight: true

# Hand every workload back before `helm uninstall` removes anything.
releaseOnUninstall: true

# For the planner and the applier, such as AWS credentials.
extraEnv: []
envFrom: []

# For all pods.
priorityClassName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
# On OpenShift, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

# See docs/monitoring.md. Each `labels` is for whatever selects that object, such as {release: kube-prometheus-stack}.
monitoring:
  # This and the rules need the Prometheus Operator.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  rules:
    enabled: false
    labels: {}
    # PromQL matchers that pick this install's applier. Empty means the job that the ServiceMonitor makes.
    matchers: ""
    # Where you keep a copy of the runbook. Each alert adds its heading's anchor.
    runbookURL: docs/runbook.md
    # Keep this above the longest train-evaluate-period.
    staleAfter: 2h
    forgottenAfter: 24h
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
