apiVersion: v1
kind: Namespace
metadata:
  name: tidetable
  labels:
    pod-security.kubernetes.io/enforce: restricted
