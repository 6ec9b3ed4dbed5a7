"""The stages, and what joins them to DVC, Ray, Prefect, MLflow and the command line."""

import os

# Torch reads this on import. Its threads' usual long spin slows training more than tenfold as soon
# as another program wants one of the cores.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
