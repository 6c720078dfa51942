# Many tables, spread over three pods. It needs Kubernetes 1.28 or later, for the pod's index.
#
#   kubectl create secret generic xlate --from-literal=token="$(openssl rand -hex 32)"
apiVersion: v1
kind: ConfigMap
metadata:
  name: xlate
data:
  tables.yaml: |
    tables:
      - discover: s3://lake/events/
        to: iceberg
---
apiVersion: v1
kind: Service
metadata:
  name: xlate
spec:
  clusterIP: None # each pod has a name of its own: xlate-0.xlate, and so on
  selector: {app.kubernetes.io/name: xlate}
  ports:
    - {name: http, port: 8181, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: xlate
spec:
  serviceName: xlate
  replicas: 3 # the N of --shard
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: xlate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: xlate}
    spec:
      serviceAccountName: xlate # with access to the bucket
      terminationGracePeriodSeconds: 90
      containers:
        - name: xlate
          image: registry.example.com/xlate:latest
          args:
            - watch
            - --config=/etc/xlate/tables.yaml
            - --shard=$(POD_INDEX)/3
            - --interval=5s
            - --listen=:8181
            - --token-file=/run/secrets/xlate/token
            - --memory-limit=2GiB
            - --drain-timeout=60s
            - --log-format=json
          env:
            - name: POD_INDEX
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}
          ports:
            - {name: http, containerPort: 8181}
          startupProbe: # nothing is answered until the first discovery has ended
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/xlate, readOnly: true}
            - {name: token, mountPath: /run/secrets/xlate, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: xlate}
        - name: token
          secret: {secretName: xlate}
        - name: scratch
          emptyDir: {}
