# The events service keeps events, audits and trails in PostgreSQL, and sends notifications.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir-events
  namespace: weir
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: events}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: events}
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
          command: [weir, serve, events]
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
            requests: {cpu: 250m, memory: 256Mi}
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
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: weir-events
  namespace: weir
spec:
  scaleTargetRef: {name: weir-events}
  minReplicaCount: 1 # with none, runs wait and send nothing to scale on
  maxReplicaCount: 4
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: WEIR_KAFKA_BROKERS
        topic: weir.events
        consumerGroup: weir.events
        lagThreshold: "100"
