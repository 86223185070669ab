{{- /* One path serves every kind. */}}
{{- define "tidetable.webhookCall" -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: Ignore
timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
clientConfig:
  service:
    namespace: {{ quote .Release.Namespace }}
    name: {{ include "tidetable.name" (list . "webhook") }}
    path: /deployments
{{- end }}
{{- if .Values.webhook.enabled }}
{{- $webhook := list . "webhook" }}
{{- $name := include "tidetable.name" $webhook -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tidetable.metadata" $webhook | nindent 2 }}
spec:
  replicas: {{ .Values.webhook.replicas }}
  selector:
    matchLabels:
      {{- include "tidetable.labels" $webhook | nindent 6 }}
  template:
    metadata:
      {{- include "tidetable.podMetadata" $webhook | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "tidetable.podSpec" . | nindent 6 }}
      {{- include "tidetable.spread" $webhook | nindent 6 }}
      containers:
        - name: webhook
          args:
            - webhook
            - --config=/etc/tidetable/config/config.yaml
            - --namespace={{ .Release.Namespace }}
            - --name={{ $name }}
          ports:
            - {name: https, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          resources:
            {{- toYaml .Values.webhook.resources | nindent 12 }}
          # Requests keep arriving until the Service has dropped this pod.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- include "tidetable.probes" . | nindent 10 }}
          {{- include "tidetable.container" . | nindent 10 }}
          volumeMounts:
            {{- include "tidetable.configMount" . | nindent 12 }}
            - {name: tmp, mountPath: /tmp}
      volumes:
        {{- include "tidetable.configVolume" . | nindent 8 }}
        - name: tmp
          emptyDir: {sizeLimit: 1Mi}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tidetable.metadata" $webhook | nindent 2 }}
spec:
  selector:
    {{- include "tidetable.labels" $webhook | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: metrics, port: 8080, targetPort: metrics}
---
{{ include "tidetable.disruptionBudget" $webhook }}
---
# The webhook fills in this Secret, and the caBundle below. Neither is given here, so an upgrade leaves both alone.
apiVersion: v1
kind: Secret
metadata:
  {{- include "tidetable.metadata" $webhook | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "tidetable.clusterMetadata" $webhook | nindent 2 }}
webhooks:
  - name: deployments.tidetable.io
    {{- include "tidetable.webhookCall" . | nindent 4 }}
    rules:
      {{- range include "tidetable.kinds" . | fromYamlArray }}
      {{- if .version }}
      - apiGroups: [{{ .group }}]
        apiVersions: [{{ .version }}]
        resources: [{{ .resource }}]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      {{- end }}
      {{- end }}
      - apiGroups: [autoscaling]
        apiVersions: [v2]
        resources: [horizontalpodautoscalers]
        operations: [UPDATE]
        scope: Namespaced
    matchConditions:
      {{- with .Values.namespaces }}
      # AKS edits a namespaceSelector, on which Helm 4 then conflicts.
      - name: is-served
        expression: {{ printf "request.namespace in %s" (toJson .) | quote }}
      {{- end }}
      # A condition cannot see the Namespace's settings, so every update that changes a count is looked at.
      - name: has-a-setting-or-scales
        expression: >-
          [object, oldObject].exists(o, o != null && has(o.metadata.annotations) &&
          o.metadata.annotations.exists(key, key.lowerAscii().startsWith('tidetable.io/'))) ||
          oldObject != null && has(oldObject.spec.replicas) &&
          (has(object.spec.replicas) ? object.spec.replicas : 1) != oldObject.spec.replicas
  - name: scales.tidetable.io
    {{- include "tidetable.webhookCall" . | nindent 4 }}
    rules:
      {{- range include "tidetable.kinds" . | fromYamlArray }}
      - {apiGroups: [{{ .group }}], apiVersions: ["*"], resources: [{{ .resource }}/scale], operations: [UPDATE], scope: Namespaced}
      {{- end }}
    matchConditions:
      {{- with .Values.namespaces }}
      - name: is-served
        expression: {{ printf "request.namespace in %s" (toJson .) | quote }}
      {{- end }}
      # It only warns, so no controller's wake waits for it.
      - name: a-person-scales-from-zero
        expression: >-
          !request.userInfo.username.startsWith('system:') && (!has(oldObject.spec.replicas) || oldObject.spec.replicas == 0)
  {{- if include "tidetable.enabled" (list . "requests") }}
  - name: pods.tidetable.io
    {{- include "tidetable.webhookCall" . | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: is-served
        {{- if .Values.namespaces }}
        expression: {{ printf "request.namespace in %s" (toJson .Values.namespaces) | quote }}
        {{- else }}
        # Neither the cluster's own pods nor Tidetable's ever wait for this.
        expression: {{ printf "!(request.namespace in %s)" (toJson (list "kube-system" .Release.Namespace)) | quote }}
        {{- end }}
      - name: has-a-workload
        expression: >-
          has(object.metadata.ownerReferences) &&
          object.metadata.ownerReferences.exists(owner, owner.kind in ['ReplicaSet', 'StatefulSet'])
  {{- end }}
{{- end }}
