"""Serves the export that this code lies in: python -m yofo_runtime.serving [--host HOST] [--port PORT]."""

import argparse
import sys
from pathlib import Path

from ..errors import UserError
from ..model import DESCRIPTION, load
from .server import LOOPBACK, PORT, digest_of, serve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default=LOOPBACK, help="any other than loopback needs a token")
    parser.add_argument("--port", type=int, default=PORT)
    given, folder = parser.parse_args(), Path(__file__).parents[2]
    try:
        serve(load(folder), digest_of(folder / DESCRIPTION), given.host, given.port)
    except UserError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
