prometheus:
  url: http://prometheus-operated.monitoring.svc:9090
warmUp: 1m
# Keep this equal to the CronJob's schedule.
plannerSchedule: "*/15 * * * *"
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
