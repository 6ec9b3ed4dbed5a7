"""Running git."""

import subprocess
from pathlib import Path

from yofo.errors import UserError


def git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    except OSError as error:
        raise UserError(f"git cannot be run ({error.strerror}). Install it.") from error
    if done.returncode:
        raise UserError(f"git failed in {folder}: {done.stderr.strip()}")
    return done.stdout.strip()
