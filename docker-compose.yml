# `make up` writes the passwords to .env, and starts this. See docs/operator/deployment.md.
name: hearsay

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  logging: {driver: local}

x-environment: &environment
  # Compose's network is private, and its Postgres has no certificate.
  HEARSAY_DATABASE_URL: postgresql://hearsay:${POSTGRES_PASSWORD:?run make up}@postgres:5432/hearsay?sslmode=disable
  HEARSAY_KAFKA: kafka:9092
  HEARSAY_MODEL: ${HEARSAY_MODEL:-}
  HEARSAY_METRICS_HOST: 0.0.0.0
  HEARSAY_METRICS_PORT: "9100"

x-image: &image
  <<: *service
  image: hearsay:local
  pull_policy: never
  init: true
  stop_grace_period: 30s
  environment: *environment
  volumes: ["cache:/home/hearsay/.cache", "./data:/data:ro"]
  depends_on:
    kafka: {condition: service_healthy}
    migrate: {condition: service_completed_successfully}

x-health: &health
  interval: 15s
  timeout: 10s
  start_period: 10m # The first start downloads the sentence encoder.

x-worker: &worker
  <<: *image
  healthcheck:
    <<: *health
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/health')"]

x-x: &x
  HEARSAY_X_TOKEN: ${HEARSAY_X_TOKEN:-}
  HEARSAY_X_DAILY_CAP: ${HEARSAY_X_DAILY_CAP:-}
  HEARSAY_X_COMPLIANCE: ${HEARSAY_X_COMPLIANCE:-}
  HEARSAY_X_API_URL: ${HEARSAY_X_API_URL:-}

x-bluesky: &bluesky
  HEARSAY_JETSTREAM_URL: ${HEARSAY_JETSTREAM_URL:-}
  HEARSAY_BLUESKY_API_URL: ${HEARSAY_BLUESKY_API_URL:-}

x-channels: &channels
  HEARSAY_PUBLIC_URL: ${HEARSAY_PUBLIC_URL:-http://localhost:${CONSOLE_PORT:-8000}}
  HEARSAY_SLACK_URL: ${HEARSAY_SLACK_URL:-}
  HEARSAY_WEBHOOK_URL: ${HEARSAY_WEBHOOK_URL:-}
  HEARSAY_WEBHOOK_SECRET: ${HEARSAY_WEBHOOK_SECRET:-}
  HEARSAY_MIN_REACH: ${HEARSAY_MIN_REACH:-}
  HEARSAY_HOURLY_BUDGET: ${HEARSAY_HOURLY_BUDGET:-}
  HEARSAY_SILENCE_SECONDS: ${HEARSAY_SILENCE_SECONDS:-}

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.2
    user: appuser
    # Any KAFKA_ variable replaces the image's whole configuration.
    environment:
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_NODE_ID: "1"
      KAFKA_LISTENERS: PLAINTEXT://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "1"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/9092"]
      interval: 5s
      start_period: 2m

  postgres:
    <<: *service
    image: postgres:17.10-bookworm
    user: postgres
    shm_size: 256mb
    environment:
      POSTGRES_USER: hearsay
      POSTGRES_DB: hearsay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up}
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256
    ports: ["127.0.0.1:${POSTGRES_PORT:-5433}:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the image's first, temporary server listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=hearsay]
      interval: 5s
      start_period: 2m

  migrate:
    <<: *image
    build: {context: ., dockerfile: deploy/Dockerfile, target: hearsay}
    command: [db, migrate]
    restart: "no"
    environment:
      <<: *environment
      HEARSAY_READER_PASSWORD: ${HEARSAY_READER_PASSWORD:?run make up}
    depends_on:
      postgres: {condition: service_healthy}

  aggregator:
    <<: *worker
    command: [worker, aggregator]

  features:
    <<: *worker
    command: [worker, features]

  scorer:
    <<: *worker
    command: [worker, scorer]

  features-gpu: &gpu
    <<: *worker
    profiles: [gpu]
    image: hearsay:local-gpu
    command: [worker, features]
    environment:
      <<: *environment
      HEARSAY_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  # Each image is built by one service, and used by the others.
  scorer-gpu:
    <<: *gpu
    build: {context: ., dockerfile: deploy/Dockerfile, target: hearsay, args: {TORCH_BACKEND: ""}}
    command: [worker, scorer]

  alerter:
    <<: *worker
    command: [worker, alerter]
    environment:
      <<: [*environment, *channels]

  console:
    <<: *image
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      HEARSAY_CONSOLE_TOKEN: ${HEARSAY_CONSOLE_TOKEN:?run make up}
      HEARSAY_PUBLIC_URL: ${HEARSAY_PUBLIC_URL:-}
    ports: ["127.0.0.1:${CONSOLE_PORT:-8000}:8000"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]

  grafana:
    <<: *service
    image: hearsay-grafana:local
    pull_policy: never
    build: {context: ., dockerfile: deploy/Dockerfile, target: grafana}
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run make up}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/hearsay/hearsay-spreading.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
      HEARSAY_READER_PASSWORD: ${HEARSAY_READER_PASSWORD:?run make up}
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes: ["grafana:/var/lib/grafana"]
    depends_on:
      migrate: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 3m

  bluesky:
    <<: *worker
    profiles: [bluesky]
    command: [watch, bluesky, --, "${HEARSAY_KEYWORDS:-}"]
    environment:
      <<: [*environment, *bluesky]

  x:
    <<: *worker
    profiles: [x]
    command: [watch, x, --, "${HEARSAY_KEYWORDS:-}"]
    environment:
      <<: [*environment, *x]

  # For any one command: docker compose run --rm cli replay /data/posts.csv
  cli:
    <<: *image
    profiles: [cli]
    command: [status]
    restart: "no"
    environment:
      <<: [*environment, *channels, *x, *bluesky]

volumes:
  cache:
  grafana:
  kafka:
  postgres:
