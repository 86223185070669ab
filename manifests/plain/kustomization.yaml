# Set the image here and Prometheus' address in config.yaml, then run: kubectl apply -k manifests/plain
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - tidetable.yaml
images:
  - {name: tidetable, newName: tidetable, newTag: dev}
configMapGenerator:
  - name: tidetable-config
    namespace: tidetable
    behavior: replace
    files: [config.yaml]
    options: {disableNameSuffixHash: true}
