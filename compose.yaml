# Two replicas on PostgreSQL and S3. docs/install.md says how to make the secrets.
name: runtower

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?set it in .env}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in .env}

x-s3-client: &s3-client
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_REGION: us-east-1

x-replica: &replica
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    <<: *s3-client
    # Without TLS, as the database can be reached only inside this network.
    RUNTOWER_DATABASE_URL: postgres://runtower:${POSTGRES_PASSWORD:?set it in .env}@postgres/runtower?sslmode=disable
    RUNTOWER_OBJECT_STORE: s3://runtower/runs
    RUNTOWER_TOKEN: ${RUNTOWER_TOKEN:?set it in .env}
    RUNTOWER_KEY: ${RUNTOWER_KEY:?set it in .env}
    RUNTOWER_ALLOWED_HOST: runtower-1,runtower-2
    RUNTOWER_LOG_FORMAT: json
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:4318/readyz"]
    interval: 5s
    start_period: 30s
  depends_on:
    postgres: { condition: service_healthy }
    bucket: { condition: service_completed_successfully }

services:
  runtower-1:
    <<: *replica
    ports: ["127.0.0.1:4318:4318"]

  runtower-2:
    <<: *replica
    ports: ["127.0.0.1:4319:4318"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: runtower
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which is closed while the first start sets the database up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, runtower]
      interval: 2s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for keys, so the others stay on loopback.
    command: [server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -master.telemetry=false, -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
    environment: *s3-keys
    volumes: ["s3:/data"]

  # Runtower does not create its bucket. This tries until the S3 server is up.
  bucket:
    image: amazon/aws-cli:2.27.0
    entrypoint: [sh, -c]
    command:
      - for _ in $$(seq 30); do aws s3api head-bucket --bucket runtower || aws s3 mb s3://runtower && exit; sleep 2; done; exit 1
    environment: *s3-client
    depends_on: [s3]

volumes:
  postgres:
  s3:
