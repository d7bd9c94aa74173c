# Collectors read no topic, so they have no lag to scale on. Each keeps 16 batches under way.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir-collector
  namespace: weir
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: collector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: collector}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080", prometheus.io/path: /metrics}
    spec:
      terminationGracePeriodSeconds: 40 # weir exits within 28 s of SIGTERM
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: weir
          image: weir:local
          command: [weir, serve, collector]
          envFrom:
            - configMapRef: {name: weir}
          env:
            - name: WEIR_REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: weir, key: redis-password}
            - name: WEIR_POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: weir, key: postgres-password}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /data}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: data
          persistentVolumeClaim: {claimName: weir-data}
