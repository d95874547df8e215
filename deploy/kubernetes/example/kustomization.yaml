apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - shop.yaml
components:
  - ../sidecar
  - ../hourly
  - ../sandbox
images:
  - name: neo-mirror
    newName: neo-mirror # Where you pushed the image.
    newTag: 0.1.0
configMapGenerator:
  - name: neo-settings
    files: [neo.env, neo.toml]
    options:
      # With a hash in the name, each change of a setting would restart the application.
      disableNameSuffixHash: true
