# The services of `make up`, on PostgreSQL and SeaweedFS. The secrets come from the shell or infra/.env.
name: yofo

x-yofo: &yofo
  image: yofo
  pull_policy: never
  init: true
  restart: unless-stopped
  volumes:
    - home:/yofo

x-store: &store
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose a name for the key to the store}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?make one with openssl rand -hex 32}

x-login: &login
  PREFECT_API_AUTH_STRING: ${PREFECT_API_AUTH_STRING:?choose USER:PASSWORD for Prefect}

x-ray: &ray
  <<: *store
  YOFO_HOST: 0.0.0.0 # within the Compose network alone
  RAY_ADDRESS: ray-head:6379
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?make one with openssl rand -hex 32}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -dir=/data -s3 -ip.bind=0.0.0.0 -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=0
    environment: *store
    volumes:
      - s3:/data

  bucket:
    <<: *yofo
    build:
      context: ..
      dockerfile: infra/Dockerfile
    pull_policy: build
    restart: on-failure # until the store answers
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        if "yofo" not in [bucket["Name"] for bucket in s3.list_buckets().get("Buckets", [])]:
            s3.create_bucket(Bucket="yofo")
    environment:
      <<: *store
      AWS_EC2_METADATA_DISABLED: "true"
    depends_on: [s3]

  mlflow:
    <<: *yofo
    command: python -m pipeline.services.launch mlflow
    environment:
      <<: *store
      YOFO_MLFLOW_HOST: 0.0.0.0
      MLFLOW_BACKEND_STORE_URI: postgresql://mlflow:${POSTGRES_PASSWORD}@postgres/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: s3://yofo/mlflow
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000
    ports:
      - 127.0.0.1:5000:5000
    depends_on:
      postgres: { condition: service_healthy }

  prefect:
    <<: *yofo
    command: python -m pipeline.services.launch prefect
    environment:
      <<: *login
      YOFO_HOST: 0.0.0.0
    ports:
      - 127.0.0.1:4200:4200

  # A stage has to run on a Ray node, so Prefect's worker shares this container. It trains nothing.
  ray-head:
    <<: *yofo
    command:
      - bash
      - -c
      - python -m pipeline.services.launch ray-head & python -m pipeline.services.launch worker & wait -n
    shm_size: 4gb
    environment:
      <<: [*ray, *login]
      YOFO_RAY_CPUS: "0"
      YOFO_DATA_DIR: /data
      YOFO_CHECKPOINTS: s3://yofo/checkpoints
      YOFO_DVC_REMOTE: s3://yofo/dvc
      MLFLOW_TRACKING_URI: http://mlflow:5000
      YOFO_MLFLOW_UI_URL: http://127.0.0.1:5000
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_UI_URL: http://127.0.0.1:4200
    volumes:
      - home:/yofo
      - ${YOFO_DATA_DIR:-../data}:/data:ro
    depends_on: [bucket, mlflow, prefect]

  ray-node:
    <<: *yofo
    command: python -m pipeline.services.launch ray-node
    shm_size: 4gb
    environment: *ray
    depends_on: [ray-head]

volumes:
  home:
  postgres:
  s3:
