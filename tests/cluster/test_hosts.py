"""Two hosts, each with its own addresses, name, processes and Ray folder, joined by one link."""

import os
import re
import secrets
import subprocess
import time
from contextlib import ExitStack, closing

import psutil
import pytest

from tests.cluster.harness import WEIGHTS, WORKERS, Running
from tests.cluster.stores import eventually
from tests.helpers.commands import run, set_options

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")

LAUNCH = ("python", "-m", "pipeline.services.launch")
TRAIN = ("dvc", "repro", "train")


class Host:
    def __init__(self, name, address, folder, variables):
        self.address, self.variables = address, variables
        # As Debian installs it.
        (hosts := folder / f"{name}.hosts").write_text(f"127.0.0.1 localhost\n127.0.1.1 {name}\n")
        script = (
            f"hostname {name} && mount --bind {hosts} /etc/hosts && mkdir -p /tmp/ray && "
            "mount -t tmpfs none /tmp/ray && ip link set lo up && echo ready && sleep infinity"
        )
        namespaces = [
            "--net",
            "--uts",
            "--mount",
            "--pid",
            "--fork",
            "--mount-proc",
            "--kill-child",
        ]
        self._holder = subprocess.Popen(
            ["unshare", *namespaces, "sh", "-c", script], stdout=subprocess.PIPE
        )
        assert self._holder.stdout.readline() == b"ready\n"
        self.pid = psutil.Process(self._holder.pid).children()[0].pid

    def command(self, *command, cwd="/"):
        return ["nsenter", f"--target={self.pid}", "--all", "env", f"--chdir={cwd}", *command]

    def run(self, *command, cwd="/", **options):
        return run(*self.command(*command, cwd=cwd), **self.variables | options)

    def start(self, *command, cwd="/", **variables):
        return Running(self.command(*command, cwd=cwd), None, self.variables | variables)

    def launch(self, service):
        running = self.start(*LAUNCH, service, YOFO_HOST=self.address, YOFO_RAY_CPUS="1")
        running.says("Ray runtime started")
        return running

    def close(self):
        """Every process of the host ends with its first."""
        self._holder.kill()
        self._holder.communicate()


@pytest.fixture
def hosts(tmp_path):
    variables = {
        "RAY_ADDRESS": "10.9.0.1:6379",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "YOFO_HOME": str(tmp_path / "services"),
    }
    with ExitStack() as stack:
        first, second = (
            stack.enter_context(closing(Host(name, f"10.9.0.{number}", tmp_path, variables)))
            for number, name in enumerate(["alpha", "beta"], start=1)
        )
        ends = f"wire netns {first.pid} type veth peer name wire netns {second.pid}"
        run("ip", "link", "add", *ends.split())
        for host in (first, second):
            host.run("ip", "address", "add", f"{host.address}/24", "dev", "wire")
            host.run("ip", "link", "set", "wire", "up")
        yield first, second


def test_training_spans_two_hosts_and_outlives_a_cut_link(hosts, encoder, tmp_path):
    first, second = hosts
    first.launch("ray-head")
    node = second.launch("ray-node")
    settings = {"train.encoder": encoder, "train.k": 2, "train.frozen_layers": 1}
    settings |= {"prepare.demo_rows": 300, "train.epochs": 12, "train.workers": 2}
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    for folder in (whole, cut):
        run("yofo", "init", folder, *set_options(settings | {"retrain.skip": True}))
    places = re.search(WORKERS, first.run(*TRAIN, cwd=whole).stderr).groups()[1::2]
    assert set(places) == {"head", "second"}
    assert first.run("yofo", "doctor", "--train", cwd=whole).stdout.count("\nok ") == 5

    training = first.start(*TRAIN, cwd=cut, YOFO_NODE_WAIT_SECONDS="5")
    training.says("epoch 2,")
    second.run("ip", "link", "set", "wire", "down")
    since = time.monotonic()
    assert "The Ray node second was lost" in training.ends(fails=True)
    assert time.monotonic() - since < 240

    second.run("ip", "link", "set", "wire", "up")
    eventually(lambda: node.process.poll() is not None)  # a node that was given up stops itself
    second.launch("ray-node")
    assert re.search(r"Resuming from step [1-9]", first.run(*TRAIN, cwd=cut).stderr)
    assert (cut / WEIGHTS).read_bytes() == (whole / WEIGHTS).read_bytes()
