"""The stages, and what joins them to DVC, Ray, Prefect, MLflow and the command line."""

import os
import sys

if sys.platform == "win32":  # the stages need symbolic links, process groups and Unix sockets
    sys.exit(
        "Error: YOFO's commands run on Linux and macOS. On Windows, run `wsl --install`, and "
        "install YOFO inside WSL."
    )

# Torch reads this on import. Its threads' usual long spin slows training more than tenfold as soon
# as another program wants one of the cores.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
