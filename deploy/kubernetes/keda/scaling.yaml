apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: indexer
spec:
  scaleTargetRef: {name: indexer}
  minReplicaCount: 2
  maxReplicaCount: 12 # the topic's partitions; more replicas would stand idle
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each change moves partitions, and lag is near zero as soon as there are enough replicas.
        scaleUp: {stabilizationWindowSeconds: 120, policies: [{type: Pods, value: 2, periodSeconds: 120}]}
        scaleDown: {stabilizationWindowSeconds: 900, policies: [{type: Pods, value: 1, periodSeconds: 600}]}
  triggers:
    # Not KEDA's kafka trigger: offsets are committed every 30 s, so it would take steady traffic for lag.
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: sum(tailrace_indexer_lag_chunks{namespace="tailrace"})
        threshold: "2000"
