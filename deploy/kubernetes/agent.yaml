apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: tailrace-agent}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tailrace-agent}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9701"}
    spec:
      serviceAccountName: agent
      automountServiceAccountToken: true
      enableServiceLinks: false
      tolerations: [{operator: Exists}]
      nodeSelector: {kubernetes.io/os: linux}
      containers:
        - name: agent
          image: tailrace/edge-agent
          args: [run, -c, /etc/tailrace/agent.yaml, --log-format, json]
          envFrom: [{configMapRef: {name: servers}}]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          ports: [{name: http, containerPort: 9701}]
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 384Mi} # room for archives with the largest windows
          securityContext:
            runAsUser: 0 # the owner of the pods' logs and of the state folder, with no capability
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/tailrace, readOnly: true}
            - {name: secrets, mountPath: /etc/tailrace-secrets, readOnly: true}
            - {name: logs, mountPath: /var/log/pods, readOnly: true}
            # Without propagation, this would keep the mounts of Docker's removed containers busy.
            - {name: docker, mountPath: /var/lib/docker/containers, readOnly: true, mountPropagation: HostToContainer}
            - {name: state, mountPath: /var/lib/tailrace}
      volumes:
        - {name: config, configMap: {name: agent}}
        - {name: secrets, secret: {secretName: agent, optional: true}}
        - {name: logs, hostPath: {path: /var/log/pods}}
        # Under Docker, the files in /var/log/pods are links into this folder. Other runtimes leave it empty.
        - {name: docker, hostPath: {path: /var/lib/docker/containers, type: DirectoryOrCreate}}
        # Not /var/lib/tailrace, which an agent on the node itself would use.
        - {name: state, hostPath: {path: /var/lib/tailrace-pods, type: DirectoryOrCreate}}
