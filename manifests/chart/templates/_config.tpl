{{/* The file that every part reads. */}}
{{- define "tidetable.config" -}}
{{- $values := .Values.prometheus }}
{{- if not $values.url }}
{{- fail "prometheus.url is not set. Add --set prometheus.url=http://SERVICE.NAMESPACE.svc:9090, naming the Prometheus that has cAdvisor's metrics." }}
{{- end }}
{{- include "tidetable.refuseSecrets" $values }}

{{- $prometheus := dict }}
{{- range $key := list "url" "liveURL" "scrapeInterval" "timeout" "maxConcurrentQueries" "http" }}
{{- with get $values $key }}{{ $_ := set $prometheus $key . }}{{ end }}
{{- end }}
{{- range $key := list "matchers" "params" }}
{{- with get $values $key }}{{ $_ := set $prometheus $key (include "tidetable.strings" . | fromYaml) }}{{ end }}
{{- end }}
{{- if hasKey $values "sigv4" }}{{ $_ := set $prometheus "sigv4" $values.sigv4 }}{{ end }}

{{- $defaults := deepCopy .Values.defaults }}
{{- with .Values.defaultReplicas }}{{ $_ := set $defaults "default-replicas" . }}{{ end }}
{{- with .Values.trainEvaluatePeriod }}{{ $_ := set $defaults "train-evaluate-period" . }}{{ end }}

{{- $config := dict "prometheus" $prometheus "warmUp" .Values.warmUp "plannerSchedule" (include "tidetable.schedule" .) }}
{{- with $defaults }}{{ $_ := set $config "defaults" (include "tidetable.strings" . | fromYaml) }}{{ end }}
{{- with .Values.queries }}{{ $_ := set $config "queries" . }}{{ end }}
{{- with .Values.namespaces }}{{ $_ := set $config "namespaces" . }}{{ end }}
{{- with dig "scalable" nil (.Values.kinds | default dict) }}{{ $_ := set $config "scalable" . }}{{ end }}
{{- if include "tidetable.enabled" (list . "requests") }}{{ $_ := set $config "resize" true }}{{ end }}
{{- toYaml $config }}
{{- end }}

{{/* --set turns 3 and true into a number and a boolean, where the file wants text. */}}
{{- define "tidetable.strings" -}}
{{- range $key, $value := . }}
{{ quote $key }}: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
{{- end }}
{{- end }}

{{/* The file lands in a ConfigMap, which far more people can read than a Secret. */}}
{{- define "tidetable.refuseSecrets" -}}
{{- $inline := dict
  "http.bearer_token" (dig "http" "bearer_token" "" .)
  "http.basic_auth.password" (dig "http" "basic_auth" "password" "" .)
  "http.authorization.credentials" (dig "http" "authorization" "credentials" "" .)
  "http.oauth2.client_secret" (dig "http" "oauth2" "client_secret" "" .)
  "http.oauth2.client_certificate_key" (dig "http" "oauth2" "client_certificate_key" "" .)
  "http.oauth2.tls_config.key" (dig "http" "oauth2" "tls_config" "key" "" .)
  "http.tls_config.key" (dig "http" "tls_config" "key" "" .)
  "sigv4.secret_key" (dig "sigv4" "secret_key" "" .)
  "url" (regexMatch "^[a-z]+://[^/]*@" .url)
  "liveURL" (regexMatch "^[a-z]+://[^/]*@" .liveURL) }}
{{- range $name, $header := dig "http" "http_headers" dict . }}
{{- $_ := set $inline (printf "http.http_headers.%s.secrets" $name) $header.secrets }}
{{- end }}
{{- range $path, $secret := $inline }}
{{- if $secret }}
{{- fail (printf "prometheus.%s would put a secret in a ConfigMap. List a Secret in prometheus.secrets and give the path of its file under /etc/tidetable/secrets, or use envFrom for AWS keys." $path) }}
{{- end }}
{{- end }}
{{- end }}

{{/* The seconds in a duration, or 0 where Go cannot parse it. */}}
{{- define "tidetable.seconds" -}}
{{- $start := toDate "2006-01-02" "2000-01-01" }}
{{- sub (dateModify . $start | unixEpoch) (unixEpoch $start) }}
{{- end }}

{{/* When the planner runs, with any CRON_TZ= prefix. */}}
{{- define "tidetable.schedule" -}}
{{- $period := trim .Values.trainEvaluatePeriod }}
{{- $seconds := include "tidetable.seconds" $period | int }}
{{- if .Values.planner.schedule }}{{ .Values.planner.schedule }}
{{- else if regexMatch "^@| " $period }}{{ $period }}
{{- else if and (gt $seconds 0) (lt $seconds 900) }}*/{{ div $seconds 60 | max 1 }} * * * *
{{- else }}*/15 * * * *
{{- end }}
{{- end }}
