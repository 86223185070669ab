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
