apiVersion: v1
kind: ServiceAccount
metadata:
  name: agent
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tailrace-agent
rules:
  # Each agent asks only for its own node's pods, but a role cannot be held to one node.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tailrace-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tailrace-agent}
subjects:
  - {kind: ServiceAccount, name: agent}
