apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: tailrace-indexer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tailrace-indexer}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9702"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tailrace-indexer}
      containers:
        - name: indexer
          image: tailrace/indexer
          args: [run, -c, /etc/tailrace/indexer.yaml, --log-format, json]
          envFrom: [{configMapRef: {name: servers}}]
          ports: [{name: http, containerPort: 9702}]
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/tailrace, readOnly: true}
            - {name: secrets, mountPath: /etc/tailrace-secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp} # where the archive gathers its large objects
      volumes:
        - {name: config, configMap: {name: indexer}}
        - {name: secrets, secret: {secretName: indexer, optional: true}}
        - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
---
# The fleet page and the metrics ask for no password. kubectl port-forward is not held to this.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-monitoring
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
