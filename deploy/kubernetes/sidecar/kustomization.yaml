# Adds the proxy to each Deployment that has the label neo-mirror/sidecar=true. See docs/containers.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: sidecar.yaml
    target:
      kind: Deployment
      labelSelector: neo-mirror/sidecar=true
