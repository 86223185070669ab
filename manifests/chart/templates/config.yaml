apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tidetable.metadata" (list . "config") | nindent 2 }}
data:
  config.yaml: |
    {{- include "tidetable.config" . | nindent 4 }}
