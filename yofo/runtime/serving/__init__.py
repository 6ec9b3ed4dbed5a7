"""A model behind HTTP. It needs FastAPI, uvicorn and Prometheus's client, which nothing else here imports."""
