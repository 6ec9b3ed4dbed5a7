"""Ends what is left of a local Ray once standard input closes. Its argument is the head's HOME.

The stage holds the other end of that pipe. When it is killed, the kernel ends Ray's head, but the
agents outlive it while they try to report its death. That HOME tells them from any other Ray.
"""

import shutil
import sys
from contextlib import suppress

import psutil


def main(home: str) -> None:
    sys.stdin.read()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == home:
                process.kill()
    shutil.rmtree(home, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
