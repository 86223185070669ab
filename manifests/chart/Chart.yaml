apiVersion: v2
name: tidetable
description: Scales Kubernetes workloads before their load arrives
type: application
version: 0.3.0
appVersion: dev
# The webhook's match conditions and its sleep before stopping need 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [autoscaling, forecasting, prometheus]
