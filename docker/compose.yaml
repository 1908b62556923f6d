# A lakehouse to try Tarn on: docker compose -f docker/compose.yaml up --build
# It has no authentication and known passwords, so its ports are open to this machine alone.
name: tarn

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: tarn-trial
  AWS_SECRET_ACCESS_KEY: tarn-trial-secret
  AWS_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tarn
      POSTGRES_PASSWORD: tarn-trial-secret
      POSTGRES_DB: tarn
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, which the image opens only after it has made the database.
      test: [CMD, pg_isready, --dbname, "postgres://tarn@postgres:5432/tarn"]
      interval: 2s
      retries: 60

  minio:
    image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    # The folder becomes the bucket.
    entrypoint: [sh, -c, "mkdir -p /data/lake && exec minio server --address 0.0.0.0:9000 /data"]
    environment:
      MINIO_ROOT_USER: tarn-trial
      MINIO_ROOT_PASSWORD: tarn-trial-secret
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: [minio:/data]
    ports: ["127.0.0.1:9000:9000"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://minio:9000/minio/health/cluster"]
      interval: 2s
      retries: 60

  tarn:
    build: {context: .., dockerfile: docker/Dockerfile}
    command: [serve, --insecure, --demo]
    environment:
      <<: *s3-keys
      AWS_ENDPOINT_URL: http://minio:9000
      TARN_DATABASE_URL: postgres://tarn:tarn-trial-secret@postgres:5432/tarn
      TARN_WAREHOUSE: s3://lake/warehouse
      TARN_HMS_LISTEN: 0.0.0.0:9083
    ports: ["127.0.0.1:8181:8181", "127.0.0.1:9083:9083"]
    read_only: true
    # Merges spill to /tmp, so it is on disk and not a tmpfs.
    volumes: [scratch:/tmp]
    stop_grace_period: 70s
    depends_on:
      postgres: {condition: service_healthy}
      minio: {condition: service_healthy}
    healthcheck:
      test: [CMD, tarn, branch, list, --server, "http://tarn:8181"]
      interval: 5s
      retries: 30

  trino:
    build: {context: .., dockerfile: docker/trino/Dockerfile}
    environment: *s3-keys
    volumes: [./trino/catalog:/etc/trino/catalog:ro]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      tarn: {condition: service_healthy}

volumes:
  postgres:
  minio:
  scratch:
