# Processors spool their batches in /tmp, and hold their lookup tables in memory.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir-processor
  namespace: weir
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: processor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: processor}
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
          command: [weir, serve, processor]
          envFrom:
            - configMapRef: {name: weir}
          env:
            - name: WEIR_REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: weir, key: redis-password}
            - name: WEIR_POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: weir, key: postgres-password}
            - name: WEIR_WORKERS # or it would follow the node's cores
              value: "3"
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
            requests: {cpu: "2", memory: 512Mi}
            limits: {memory: 2Gi}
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
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: weir-processor
  namespace: weir
spec:
  scaleTargetRef: {name: weir-processor}
  minReplicaCount: 1 # with none, runs wait and send nothing to scale on
  maxReplicaCount: 12 # no more get work than the topic has partitions
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: WEIR_KAFKA_BROKERS
        topic: weir.batches
        consumerGroup: weir.batches
        lagThreshold: "50"
    # A busy processor goes on spooling, so batches that wait for a worker are no lag.
    - type: metrics-api
      metadata:
        url: http://weir-control.weir.svc:8080/metrics
        format: prometheus
        valueLocation: weir_batches_active{state="open"}
        targetValue: "3" # for each pod, as WEIR_WORKERS
