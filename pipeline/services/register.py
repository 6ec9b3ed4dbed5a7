"""Giving the Prefect server the work pool and the deployments of prefect.yaml."""

import os
import subprocess
import sys

from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import WorkPoolCreate

from pipeline.services.health import calling_prefect, prefect_call, wait_until
from pipeline.services.plan import WORK_POOL
from pipeline.workspace.links import shipped_file
from yofo.errors import UserError

# Prefect's own template lets whoever starts a run set its command, folder and environment.
_FIXED_JOB = {
    "job_configuration": {"stream_output": True},
    "variables": {"type": "object", "properties": {}, "additionalProperties": False},
}


def register() -> None:
    if not (api := os.environ.get("PREFECT_API_URL")):
        raise UserError("A worker needs a Prefect server. Set PREFECT_API_URL.")
    wait_until(lambda: prefect_call(api, "health"), "the Prefect server at PREFECT_API_URL")
    # Prefect's own command would make the server fetch a list of worker types from the internet.
    with calling_prefect(), get_client(sync_client=True) as client:
        pool = WorkPoolCreate(name=WORK_POOL, type="process", base_job_template=_FIXED_JOB)
        client.create_work_pool(pool, overwrite=True)
    declared = shipped_file("prefect.yaml", "deployments.yaml")
    command = ["prefect", "--no-prompt", "deploy", "--all", "--prefect-file", str(declared)]
    if subprocess.run([sys.executable, "-m", *command], check=False).returncode:
        raise UserError("Prefect did not take the deployments. Its own message is above.")
