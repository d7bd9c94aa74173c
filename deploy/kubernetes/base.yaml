# What the services share. docs/operate/cluster.md says how to make the namespace and the Secret.
apiVersion: v1
kind: ConfigMap
metadata:
  name: weir
  namespace: weir
data:
  WEIR_LISTEN: 0.0.0.0:8080
  # KEDA reads this from its own namespace, so give full names.
  WEIR_KAFKA_BROKERS: kafka.weir.svc:9092
  WEIR_KAFKA_PARTITIONS: "12"
  WEIR_REDIS_ADDRESSES: redis.weir.svc:6379
  WEIR_POSTGRES_URL: postgres://weir@postgres.weir.svc:5432/weir?sslmode=require
---
# Input and output folders, which every pod that uses them must see at the same path.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: weir-data
  namespace: weir
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 100Gi
