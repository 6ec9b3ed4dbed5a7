# One image for every service. From the checkout's top: docker build -f infra/Dockerfile -t yofo .
FROM python:3.11-slim-bookworm

# KubeRay's health checks call wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /source
COPY pyproject.toml constraints.txt README.md dvc.yaml prefect.yaml ./
COPY yofo yofo
COPY pipeline pipeline
# They also need Ray's dashboard agent, which is in ray[default].
RUN pip install --no-cache-dir --constraint constraints.txt ".[stores]" "ray[default]"

# Without this file, a Ray head asks the cloud metadata addresses where it is.
RUN useradd --create-home --uid 1000 yofo \
    && echo '{}' > /home/yofo/ray_bootstrap_config.yaml \
    && install --directory --owner yofo --group yofo /yofo
USER 1000
WORKDIR /yofo
ENV YOFO_HOME=/yofo HF_HOME=/yofo/models YOFO_CACHE_DIR=/yofo/cache RAY_USAGE_STATS_ENABLED=0 DO_NOT_TRACK=true
CMD ["yofo", "doctor"]
