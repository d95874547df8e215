# Closes the network of pods that have the label neo-mirror/role=sandbox. See docs/containers.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - network-policy.yaml
