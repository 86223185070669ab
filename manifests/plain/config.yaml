prometheus:
  url: http://prometheus-operated.monitoring.svc:9090
warmUp: 1m
# Keep this equal to the CronJob's schedule.
plannerSchedule: "*/15 * * * *"
