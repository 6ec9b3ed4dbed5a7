"""Ray's start on a machine that is too busy for it. Only the test's own processes are starved."""

import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.cluster.harness import Running

pytestmark = pytest.mark.core

STAGE = """
from pipeline.distributed.cluster import ray_cluster
from pipeline.process.entry import run_program

def main():
    with ray_cluster():
        import ray
        print("The task gave", ray.get(ray.remote(lambda: 6 * 7).remote()))

run_program(main)
"""


@pytest.fixture
def stage(tmp_path):
    running = Running([sys.executable, "-c", STAGE], tmp_path, {})
    yield running
    running.kill()


def new_process(stage, program):
    """It is polled for without a pause, so that it is caught before it has done anything."""
    while stage.process.poll() is None:
        for process in psutil.Process(stage.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if any(part.endswith(program) and part[0] == "/" for part in process.cmdline()):
                    return process
    pytest.fail(stage.output)


@contextmanager
def starved(process):
    process.suspend()
    yield
    with suppress(psutil.NoSuchProcess):  # the stage may have ended without it
        process.resume()


def test_ray_outwaits_a_starved_raylet_and_a_starved_agent(stage):
    with starved(new_process(stage, "raylet/raylet")):
        time.sleep(33)  # Ray alone gives up after 30 s
    with starved(new_process(stage, "dashboard/agent.py")):
        time.sleep(18)  # and after 15 s
    assert "The task gave 42" in stage.ends()


def test_a_ray_that_cannot_start_gets_one_message(stage):
    new_process(stage, "raylet/raylet").kill()
    (message,) = stage.ends(fails=True).splitlines()
    assert message.startswith("Error: Ray did not start. Its raylet did not register.")
