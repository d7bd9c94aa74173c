# Control serves the API and the console, in plain HTTP.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir-control
  namespace: weir
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: control}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: control}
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
          command: [weir, serve, control]
          envFrom:
            - configMapRef: {name: weir}
          env:
            - name: WEIR_REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: weir, key: redis-password}
            - name: WEIR_POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: weir, key: postgres-password}
            - name: WEIR_TOKEN
              valueFrom:
                secretKeyRef: {name: weir, key: token}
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
          lifecycle:
            preStop: # until the Service has stopped sending requests here
              exec: {command: [sleep, "5"]}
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
apiVersion: v1
kind: Service
metadata:
  name: weir-control
  namespace: weir
spec:
  selector: {app.kubernetes.io/name: weir, app.kubernetes.io/component: control}
  ports:
    - {name: http, port: 8080, targetPort: http}
