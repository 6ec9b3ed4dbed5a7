"""Using the services as a user would: through their commands and their HTTP APIs."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

import httpx
import psutil
from mlflow import MlflowClient

from tests.cluster.stores import BUCKET, eventually, free_ports, s3_client
from tests.helpers.commands import run, set_options, user_environment

WORKERS = r"Training in process (\d+) on (\w+), process (\d+) on (\w+)"
WEIGHTS = "artifacts/model/model.safetensors"


def up_variables(home):
    ports = zip(("RAY", "PREFECT", "MLFLOW"), free_ports(3), strict=True)
    return {"YOFO_HOME": str(home)} | {f"YOFO_{name}_PORT": str(port) for name, port in ports}


def sourced(home):
    script = 'source "$0" && env -0'
    printed = subprocess.check_output(["bash", "-c", script, home / "env.sh"], env={}, text=True)
    pairs = (entry.partition("=")[::2] for entry in printed.split("\0"))
    return {name: value for name, value in pairs if re.match("YOFO|PREFECT|MLFLOW|RAY", name)}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Running:
    """A command in the background, in a process group of its own."""

    def __init__(self, command, cwd, variables):
        self.output = ""
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env=user_environment() | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self._reader = Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.output += line

    def says(self, pattern):
        def said():
            ended = not self._reader.is_alive()
            match = re.search(pattern, self.output)
            assert match or not ended, self.output
            return match

        return eventually(said)

    def ends(self, fails=False):
        status = self.process.wait(400)
        self._reader.join(30)
        assert bool(status) == fails, self.output
        assert "Traceback" not in self.output, self.output
        return self.output

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


@dataclass
class Cluster:
    home: Path
    variables: dict
    settings: dict

    @property
    def mlflow(self):
        return MlflowClient(self.variables["MLFLOW_TRACKING_URI"])

    def run(self, *command, **options):
        return run(*command, **(self.variables | options))

    @contextmanager
    def start(self, *command, cwd, **variables):
        running = Running(command, cwd, self.variables | variables)
        try:
            yield running
        finally:
            running.kill()

    def workspace(self, folder, experiment, **changes):
        settings = self.settings | {"publish.experiment": experiment} | changes
        self.run("yofo", "init", folder, *set_options(settings))
        return folder

    def control(self, *arguments):
        return self.run("supervisorctl", "-c", self.home / "supervisord.conf", *arguments).stdout

    @contextmanager
    def without(self, service):
        self.control("stop", service)
        try:
            yield
        finally:
            self.control("start", service)
            self.run("yofo", "up")  # waits until all is healthy

    def prefect(self, route, query=None):
        address = f"{self.variables['PREFECT_API_URL']}/{route}"
        method = "GET" if query is None else "POST"
        login = tuple(self.variables["PREFECT_API_AUTH_STRING"].split(":"))
        answer = httpx.request(method, address, json=query, auth=login, timeout=60)
        return answer.raise_for_status().json()

    def deploy(self, name, overrides, **parameters):
        return self.start_deployment(name, overrides=self.settings | overrides, **parameters)

    def start_deployment(self, name, **parameters):
        """The id of a new flow run."""
        given = json.dumps(parameters)
        done = self.run("prefect", "deployment", "run", f"yofo/{name}", "--params", given)
        return re.search(r"UUID: (\S+)", done.stdout)[1]

    def ended(self, flow_run, kind="COMPLETED"):
        def final_state():
            state = self.prefect(f"flow_runs/{flow_run}")["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and state

        state = eventually(final_state, 900)
        assert state["type"] == kind, f"{state['message']}\n{self.log(flow_run)}"
        return state

    def log(self, flow_run, task_run=None):
        query = {"flow_run_id": {"any_": [flow_run]}}
        query |= {"task_run_id": {"any_": [task_run]}} if task_run else {}
        lines = []
        while page := self.prefect("logs/filter", {"logs": query, "offset": len(lines)}):
            lines += [entry["message"] for entry in page]
        return "\n".join(lines)

    def logs(self, flow_run, pattern):
        return eventually(lambda: re.search(pattern, self.log(flow_run)))

    def tasks(self, flow_run):
        task_runs = self.prefect("task_runs/filter", {"flow_runs": {"id": {"any_": [flow_run]}}})
        return {task["name"]: task for task in task_runs}

    def table(self, flow_run):
        query = {"artifacts": {"flow_run_id": {"any_": [flow_run]}}}
        (artifact,) = self.prefect("artifacts/filter", query)
        return artifact["data"]

    def folder_of(self, flow_run):
        (folder,) = self.home.glob(f"runs/*-{flow_run[-12:]}")
        return folder

    def runs(self, experiment, stage=None):
        """The parents, or one stage's children."""
        query = f"tags.`yofo.stage` = '{stage}'" if stage else "tags.`yofo.kind` = 'pipeline'"
        return self.mlflow.search_runs(self._ids(experiment), query)

    def still_running(self, experiment):
        return self.mlflow.search_runs(self._ids(experiment), "attributes.status = 'RUNNING'")

    def curve(self, run):
        history = self.mlflow.get_metric_history(run.info.run_id, "train.loss")
        return sorted((point.step, point.value) for point in history)

    def keys(self, prefix):
        listed = s3_client(self.variables).list_objects_v2(Bucket=BUCKET, Prefix=prefix)
        return [entry["Key"] for entry in listed.get("Contents", [])]

    def ray_state(self):
        return json.loads(self.run("python", "-c", _RAY_STATE).stdout.splitlines()[-1])

    def _ids(self, experiment):
        return [self.mlflow.get_experiment_by_name(experiment).experiment_id]


_RAY_STATE = """
import json, ray
ray.init(logging_level=40)
actors = ray._private.state.actors().values()
print(json.dumps({
    "busy": ray.cluster_resources()["CPU"] - ray.available_resources().get("CPU", 0),
    "actors": [actor["ActorClassName"] for actor in actors if actor["State"] != "DEAD"],
}))
"""
