# xlate beside a batch job that writes one table. Kubernetes 1.29 or later stops such a sidecar once
# the writer has ended, and xlate then publishes the last commit.
#
#   kubectl create secret generic xlate --from-literal=token="$(openssl rand -hex 32)"
apiVersion: batch/v1
kind: Job
metadata:
  name: load-orders
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: lake-writer # with access to the bucket
      terminationGracePeriodSeconds: 90
      initContainers:
        - name: xlate
          image: registry.example.com/xlate:latest
          restartPolicy: Always # which makes it a sidecar
          args: [watch, "s3://lake/orders", --to=iceberg, "--listen=:8181", --drain-timeout=60s, --log-format=json]
          env:
            - name: XLATE_TOKEN
              valueFrom: {secretKeyRef: {name: xlate, key: token}}
          ports:
            - {name: http, containerPort: 8181}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      containers:
        # To be published without waiting for a poll, it can POST to http://127.0.0.1:8181/sync.
        - name: writer
          image: registry.example.com/load-orders:latest
          env:
            - name: XLATE_TOKEN
              valueFrom: {secretKeyRef: {name: xlate, key: token}}
      volumes:
        - name: scratch
          emptyDir: {}
