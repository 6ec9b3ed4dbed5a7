"""Running the installed commands as a user with no git identity would."""

import os
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent


def user_environment():
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return inherited | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_SYSTEM": os.devnull,
    }


def run(*command, cwd=None, fails=False, **environment):
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=user_environment() | environment,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        timeout=900,
    )
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def set_options(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]
