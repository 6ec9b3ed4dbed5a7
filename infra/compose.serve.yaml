# Several servers of one export behind a load balancer. See docs/guides/serve.md.
#   YOFO_EXPORT=$PWD/served YOFO_SERVE_TOKEN=... docker compose -f infra/compose.serve.yaml up --scale model=4
services:
  model:
    image: yofo
    build: {context: .., dockerfile: infra/Dockerfile}
    command: [yofo, serve, /export, --host, 0.0.0.0]
    environment:
      YOFO_SERVE_TOKEN: ${YOFO_SERVE_TOKEN:?Set it to a secret of 16 characters or more.}
      YOFO_SERVE_HOSTS: ${YOFO_SERVE_HOSTS:-}
      OMP_NUM_THREADS: "1"
    volumes: ["${YOFO_EXPORT:?Set it to the folder that yofo export wrote.}:/export:ro"]
    stop_grace_period: 70s
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:8000/health"]
      interval: 5s

  balancer:
    image: nginx:stable-alpine
    depends_on:
      model: {condition: service_healthy}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["./balancer.conf:/etc/nginx/conf.d/default.conf:ro"]
