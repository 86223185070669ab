# Rendered from the chart by `make manifests`. Do not edit.
---
# Source: tidetable/templates/applier.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "tidetable"
  name: tidetable-applier
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: applier
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidetable
      app.kubernetes.io/instance: "tidetable"
      app.kubernetes.io/component: applier

---
# Source: tidetable/templates/webhook.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "tidetable"
  name: tidetable-webhook
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidetable
      app.kubernetes.io/instance: "tidetable"
      app.kubernetes.io/component: webhook
---
# Source: tidetable/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "tidetable"
  name: tidetable-planner
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: planner
---
# Source: tidetable/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "tidetable"
  name: tidetable-applier
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: applier
---
# Source: tidetable/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "tidetable"
  name: tidetable-webhook
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
---
# Source: tidetable/templates/webhook.yaml
# The webhook fills in this Secret, and the caBundle below. Neither is given here, so an upgrade leaves both alone.
apiVersion: v1
kind: Secret
metadata:
  namespace: "tidetable"
  name: tidetable-webhook
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
---
# Source: tidetable/templates/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: "tidetable"
  name: tidetable-config
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: config
data:
  config.yaml: |
    plannerSchedule: '*/15 * * * *'
    prometheus:
      url: http://prometheus-operated.monitoring.svc:9090
    queries:
      http-latency: histogram_quantile(0.95, sum by (le) (rate(http_request_duration_seconds_bucket{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m])))
        and on () sum(increase(http_request_duration_seconds_count{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m]))
        >= 60
      http-rps: sum(rate(http_request_duration_seconds_count{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m]))
      istio-latency: histogram_quantile(0.95, sum by (le) (rate(istio_request_duration_milliseconds_bucket{reporter="destination",destination_workload_namespace="${namespace}",destination_workload="${deployment}",${matchers}}[2m])))
        / 1000 and on () sum(increase(istio_request_duration_milliseconds_count{reporter="destination",destination_workload_namespace="${namespace}",destination_workload="${deployment}",${matchers}}[2m]))
        >= 60
      istio-rps: sum(rate(istio_request_duration_milliseconds_count{reporter="destination",destination_workload_namespace="${namespace}",destination_workload="${deployment}",${matchers}}[2m]))
      kafka-jobs: sum(rate(kafka_topic_partition_current_offset{topic="${namespace}.${deployment}",${matchers}}[2m]))
      kafka-queue: sum(clamp_min(kafka_consumergroup_lag{consumergroup="${deployment}",topic="${namespace}.${deployment}",${matchers}},
        0))
      nats-jobs: max(rate(jetstream_stream_last_seq{stream_name="${namespace}_${deployment}",${matchers}}[2m]))
      nats-queue: sum(jetstream_consumer_num_pending{is_consumer_leader="true",stream_name="${namespace}_${deployment}",${matchers}})
      nginx-latency: histogram_quantile(0.95, sum by (le) (rate(nginx_ingress_controller_request_duration_seconds_bucket{exported_namespace="${namespace}",exported_service="${deployment}",${matchers}}[2m])))
        and on () sum(increase(nginx_ingress_controller_request_duration_seconds_count{exported_namespace="${namespace}",exported_service="${deployment}",${matchers}}[2m]))
        >= 60
      nginx-rps: sum(rate(nginx_ingress_controller_request_duration_seconds_count{exported_namespace="${namespace}",exported_service="${deployment}",${matchers}}[2m]))
      rabbitmq-jobs: sum(rate(rabbitmq_detailed_queue_exchange_messages_published_total{vhost="${namespace}",queue="${deployment}",${matchers}}[2m]))
      rabbitmq-queue: sum(rabbitmq_detailed_queue_messages_ready{vhost="${namespace}",queue="${deployment}",${matchers}})
      sglang-jobs: clamp_min(sum(rate(sglang:num_requests_total{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m]))
        + sum(deriv(sglang:num_queue_reqs{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m]))
        + sum(deriv(sglang:num_running_reqs{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m])),
        0)
      sglang-queue: sum(sglang:num_queue_reqs{namespace="${namespace}",pod=~"${pods}",${matchers}})
      sqs-jobs: sum(aws_sqs_number_of_messages_sent_sum{dimension_QueueName="${namespace}_${deployment}",${matchers}})
        / 300
      sqs-queue: sum(aws_sqs_approximate_number_of_messages_visible_average{dimension_QueueName="${namespace}_${deployment}",${matchers}})
      vllm-jobs: clamp_min(sum(rate(vllm:request_success_total{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m]))
        + sum(deriv(vllm:num_requests_waiting{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m]))
        + sum(deriv(vllm:num_requests_running{namespace="${namespace}",pod=~"${pods}",${matchers}}[2m])),
        0)
      vllm-queue: sum(vllm:num_requests_waiting{namespace="${namespace}",pod=~"${pods}",${matchers}})
    warmUp: 1m

---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidetable-planner
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: planner
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [list]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, services], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, update, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidetable-applier
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: applier
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments/scale], verbs: [get, update]}
  - {apiGroups: [apps], resources: [deployments/status], verbs: [patch]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [statefulsets/scale], verbs: [get, update]}
  - {apiGroups: [apps], resources: [statefulsets/status], verbs: [patch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch]}
  - {apiGroups: [argoproj.io], resources: [rollouts/scale], verbs: [get, update]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [get]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch, patch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidetable-webhook-controls
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
rules:
  - {apiGroups: [""], resources: [configmaps, namespaces, services], verbs: [get]}
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidetable-webhook
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [tidetable-webhook]
    verbs: [list, watch, update]
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidetable-planner
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: planner
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidetable-planner}
subjects:
  - {kind: ServiceAccount, namespace: "tidetable", name: tidetable-planner}
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidetable-applier
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: applier
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidetable-applier}
subjects:
  - {kind: ServiceAccount, namespace: "tidetable", name: tidetable-applier}
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidetable-webhook-controls
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidetable-webhook-controls}
subjects:
  - {kind: ServiceAccount, namespace: "tidetable", name: tidetable-webhook}
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidetable-webhook
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidetable-webhook}
subjects:
  - {kind: ServiceAccount, namespace: "tidetable", name: tidetable-webhook}
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "tidetable"
  name: tidetable-planner-self
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: planner
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tidetable-applier], verbs: [get]}
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "tidetable"
  name: tidetable-applier-self
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: applier
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tidetable-applier], verbs: [get, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [tidetable-applier], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments/scale], resourceNames: [tidetable-applier], verbs: [get, update]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "tidetable"
  name: tidetable-webhook-self
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [tidetable-webhook]
    verbs: [list, watch, update]
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "tidetable"
  name: tidetable-planner-self
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: planner
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tidetable-planner-self}
subjects:
  - {kind: ServiceAccount, namespace: "tidetable", name: tidetable-planner}
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "tidetable"
  name: tidetable-applier-self
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: applier
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tidetable-applier-self}
subjects:
  - {kind: ServiceAccount, namespace: "tidetable", name: tidetable-applier}
---
# Source: tidetable/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "tidetable"
  name: tidetable-webhook-self
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tidetable-webhook-self}
subjects:
  - {kind: ServiceAccount, namespace: "tidetable", name: tidetable-webhook}

---
# Source: tidetable/templates/applier.yaml
apiVersion: v1
kind: Service
metadata:
  namespace: "tidetable"
  name: tidetable-applier
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: applier
spec:
  selector:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: applier
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
# Source: tidetable/templates/webhook.yaml
apiVersion: v1
kind: Service
metadata:
  namespace: "tidetable"
  name: tidetable-webhook
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
spec:
  selector:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: metrics, port: 8080, targetPort: metrics}
---
# Source: tidetable/templates/applier.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "tidetable"
  name: tidetable-applier
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: applier
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: tidetable
      app.kubernetes.io/instance: "tidetable"
      app.kubernetes.io/component: applier
  template:
    metadata:
      labels:
        app.kubernetes.io/component: applier
        app.kubernetes.io/instance: tidetable
        app.kubernetes.io/name: tidetable
      annotations:
        checksum/config: 3c77f0e393083d67608a4d74beb97ae8e6916aa94f4517670e2f063aba1779e8
    spec:
      serviceAccountName: tidetable-applier
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tidetable
              app.kubernetes.io/instance: "tidetable"
              app.kubernetes.io/component: applier
      containers:
        - name: applier
          args:
            - applier
            - --config=/etc/tidetable/config/config.yaml
            - --interval=15s
            - --leader-elect
            - --leader-election-namespace=tidetable
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
            periodSeconds: 5
          image: "tidetable:dev"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/tidetable/config, readOnly: true}
      volumes:
        - name: config
          configMap: {name: tidetable-config}
---
# Source: tidetable/templates/webhook.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "tidetable"
  name: tidetable-webhook
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: tidetable
      app.kubernetes.io/instance: "tidetable"
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/instance: tidetable
        app.kubernetes.io/name: tidetable
      annotations:
        checksum/config: 3c77f0e393083d67608a4d74beb97ae8e6916aa94f4517670e2f063aba1779e8
    spec:
      serviceAccountName: tidetable-webhook
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tidetable
              app.kubernetes.io/instance: "tidetable"
              app.kubernetes.io/component: webhook
      containers:
        - name: webhook
          args:
            - webhook
            - --config=/etc/tidetable/config/config.yaml
            - --namespace=tidetable
            - --name=tidetable-webhook
          ports:
            - {name: https, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          resources:
            limits:
              memory: 192Mi
            requests:
              cpu: 10m
              memory: 80Mi
          # Requests keep arriving until the Service has dropped this pod.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
            periodSeconds: 5
          image: "tidetable:dev"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/tidetable/config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: tidetable-config}
        - name: tmp
          emptyDir: {sizeLimit: 1Mi}
---
# Source: tidetable/templates/planner.yaml
apiVersion: batch/v1
kind: CronJob
metadata:
  namespace: "tidetable"
  name: tidetable-planner
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: planner
spec:
  schedule: "*/15 * * * *"
  timeZone: "Etc/UTC"
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 2
  jobTemplate:
    metadata:
      labels:
        app.kubernetes.io/name: tidetable
        app.kubernetes.io/instance: "tidetable"
        app.kubernetes.io/component: planner
    spec:
      # A hung run would block all later ones.
      activeDeadlineSeconds: 720
      backoffLimit: 1
      template:
        metadata:
          labels:
            app.kubernetes.io/component: planner
            app.kubernetes.io/instance: tidetable
            app.kubernetes.io/name: tidetable
          annotations:
            checksum/config: 3c77f0e393083d67608a4d74beb97ae8e6916aa94f4517670e2f063aba1779e8
        spec:
          serviceAccountName: tidetable-planner
          restartPolicy: Never
          securityContext:
            fsGroup: 65532
            runAsGroup: 65532
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: planner
              args:
                - planner
                - --config=/etc/tidetable/config/config.yaml
                - --install-namespace=tidetable
                - --shards=1
                - --deadline=10m
              resources:
                limits:
                  memory: 512Mi
                requests:
                  cpu: 100m
                  memory: 192Mi
              image: "tidetable:dev"
              imagePullPolicy: IfNotPresent
              terminationMessagePolicy: FallbackToLogsOnError
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: config, mountPath: /etc/tidetable/config, readOnly: true}
          volumes:
            - name: config
              configMap: {name: tidetable-config}

---
# Source: tidetable/templates/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: tidetable-webhook
  labels:
    app.kubernetes.io/name: tidetable
    app.kubernetes.io/instance: "tidetable"
    app.kubernetes.io/component: webhook
webhooks:
  - name: deployments.tidetable.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: "tidetable"
        name: tidetable-webhook
        path: /deployments
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [statefulsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [rollouts]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [autoscaling]
        apiVersions: [v2]
        resources: [horizontalpodautoscalers]
        operations: [UPDATE]
        scope: Namespaced
    matchConditions:
      # A condition cannot see the Namespace's settings, so every update that changes a count is looked at.
      - name: has-a-setting-or-scales
        expression: >-
          [object, oldObject].exists(o, o != null && has(o.metadata.annotations) &&
          o.metadata.annotations.exists(key, key.lowerAscii().startsWith('tidetable.io/'))) ||
          oldObject != null && has(oldObject.spec.replicas) &&
          (has(object.spec.replicas) ? object.spec.replicas : 1) != oldObject.spec.replicas
  - name: scales.tidetable.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: "tidetable"
        name: tidetable-webhook
        path: /deployments
    rules:
      - {apiGroups: [apps], apiVersions: ["*"], resources: [deployments/scale], operations: [UPDATE], scope: Namespaced}
      - {apiGroups: [apps], apiVersions: ["*"], resources: [statefulsets/scale], operations: [UPDATE], scope: Namespaced}
      - {apiGroups: [argoproj.io], apiVersions: ["*"], resources: [rollouts/scale], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      # It only warns, so no controller's wake waits for it.
      - name: a-person-scales-from-zero
        expression: >-
          !request.userInfo.username.startsWith('system:') && (!has(oldObject.spec.replicas) || oldObject.spec.replicas == 0)
