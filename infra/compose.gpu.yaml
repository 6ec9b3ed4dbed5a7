# On top of compose.yaml: gives the machine's NVIDIA GPUs to the Ray node.
services:
  ray-node:
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
