# Scales the indexers by their lag. It needs KEDA and Prometheus.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scaling.yaml]
patches:
  # Otherwise each kubectl apply would undo what KEDA has chosen.
  - target: {kind: Deployment, name: indexer}
    patch: |
      - {op: remove, path: /spec/replicas}
