# A whole cluster on one host, with examples/rate-calls running on it.
#
#   docker compose up -d --scale processor=3
#   cp examples/rate-calls/samples/* data/in/     # rated calls appear in data/out/
#   docker compose exec control weir audit
#
# Traces are at http://localhost:16686.
#
# To give the duplicate keys a store of their own, on disk, use the profile keys from the first start:
#
#   docker compose --env-file deploy/keys.env up -d

x-settings: &settings
  WEIR_LISTEN: 0.0.0.0:8080
  WEIR_KAFKA_BROKERS: kafka:9092
  WEIR_REDIS_ADDRESSES: redis:6379
  WEIR_REDIS_PASSWORD_FILE: /secrets/redis-password
  WEIR_KEYS_ADDRESSES: ${WEIR_KEYS_ADDRESSES:-}
  WEIR_KEYS_PASSWORD_FILE: ${WEIR_KEYS_PASSWORD_FILE:-}
  WEIR_POSTGRES_URL: postgres://weir@postgres:5432/weir?sslmode=disable
  WEIR_POSTGRES_PASSWORD_FILE: /secrets/postgres-password
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318

x-client-settings: &client-settings
  WEIR_SERVER: http://control:8080
  WEIR_TOKEN_FILE: /secrets/token

x-after-setup: &after-setup
  setup:
    condition: service_completed_successfully

x-checks: &checks
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 2m

# A service waits for its servers by itself, and so needs only the secrets to start.
x-service: &service
  build: .
  environment: *settings
  volumes:
    - secrets:/secrets:ro
    - ./data:/data
  depends_on: *after-setup
  restart: unless-stopped
  stop_grace_period: 30s # a drain takes up to 20 s
  healthcheck:
    <<: *checks
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]

x-client: &client
  build: .
  environment: *client-settings
  volumes:
    - secrets:/secrets:ro
    - ./data:/data:ro
    - ./examples:/examples:ro

services:
  collector:
    <<: *service
    command: [weir, serve, collector]

  processor:
    <<: *service
    command: [weir, serve, processor]

  ecs:
    <<: *service
    command: [weir, serve, ecs]

  events:
    <<: *service
    command: [weir, serve, events]

  control:
    <<: *service
    command: [weir, serve, control]
    environment:
      <<: [*settings, *client-settings]
    volumes:
      - secrets:/secrets:ro
      - ./data:/data
      - ./examples:/examples:ro
    ports:
      - 127.0.0.1:8080:8080

  # These three run at each `up`, and change nothing that is already so.
  setup:
    build: .
    user: "0:0" # to hand over the folders in ./data
    command: [sh, /deploy/setup.sh, /secrets, /data]
    network_mode: none
    volumes:
      - secrets:/secrets
      - ./data:/data
      - ./deploy:/deploy:ro

  deploy-example:
    <<: *client
    command: [weir, deploy, /examples/rate-calls]
    depends_on:
      control:
        condition: service_healthy

  start-example:
    <<: *client
    command: [weir, start, rate-calls, --watch, --var, in=/data/in, --var, out=/data/out]
    depends_on:
      deploy-example:
        condition: service_completed_successfully

  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_NODE_ID: "1"
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
    volumes:
      - kafka:/var/lib/kafka/data
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck:
      <<: *checks
      # Kafka's own tools would start a JVM each time.
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9092"]

  redis:
    image: redis:7.4-alpine
    command: [redis-server, /secrets/redis.conf, --maxmemory-policy, noeviction, --appendonly, "yes", --appendfsync, always]
    volumes:
      - secrets:/secrets:ro
      - redis:/data
    depends_on: *after-setup
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /secrets/redis-password) redis-cli ping | grep -q PONG"]

  keys:
    profiles: [keys]
    image: apache/kvrocks:2.14.0
    entrypoint: [kvrocks, -c, /secrets/kvrocks.conf, --bind, 0.0.0.0, --port, "6666", --dir, /var/lib/kvrocks, --log-dir, stdout]
    volumes:
      - secrets:/secrets:ro
      - keys:/var/lib/kvrocks
    depends_on: *after-setup
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/6666"]

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: weir
      POSTGRES_DB: weir
      POSTGRES_PASSWORD_FILE: /secrets/postgres-password
    volumes:
      - secrets:/secrets:ro
      - postgres:/var/lib/postgresql/data
    depends_on: *after-setup
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, weir]

  # It keeps traces in memory only.
  jaeger:
    image: jaegertracing/jaeger:2.11.0
    ports:
      - 127.0.0.1:16686:16686
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:13133/status"]

volumes:
  secrets:
  kafka:
  redis:
  keys:
  postgres:
