apiVersion: v1
kind: Namespace
metadata:
  name: tailrace
  labels:
    pod-security.kubernetes.io/enforce: privileged # no stricter level admits the agent's hostPath volumes
