# docs/cluster.md has the commands. Name the image that you built and pushed below.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: skerry
resources: [broker.yaml, agents.yaml]
images:
  - {name: skerry, newName: registry.example/skerry, newTag: latest}
