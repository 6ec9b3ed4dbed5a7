"""What every stage does around its own work: read the settings, track the run, write the record."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import NoReturn

import psutil

from pipeline.config.params import load_params
from pipeline.process.entry import run_program
from pipeline.tracking.live_run import LiveRun
from pipeline.workspace.fingerprints import digest_files
from pipeline.workspace.records import SECTIONS, Record, write_record
from yofo.errors import log
from yofo.run.params import Params
from yofo.run.resolve import DEFAULT

Work = Callable[[Params, LiveRun], Record]

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "fish")


def run_stage(stage: str, work: Work) -> NoReturn:
    def main() -> None:
        _end_with_dvc()
        params = load_params()
        own_params = params.flat(SECTIONS[stage])
        with LiveRun(stage, params, own_params) as live:
            record = work(params, live)
            record.params = own_params | record.params
            origins = {key: params.values[key].origin for key in own_params}
            record.origins = {k: v for k, v in (origins | record.origins).items() if v != DEFAULT}
            record.outputs_digest = digest_files(*map(Path, record.outputs))
            for warning in record.warnings:
                log.warning("Warning: %s", warning)
            write_record(stage, record)
            live.finish(record)

    run_program(main)


def _end_with_dvc() -> None:
    """Once DVC is gone, nobody would record the result, and the next run would race this one."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if "DVC_STAGE" not in os.environ:
        return
    dvc = psutil.Process().parent()
    while dvc and dvc.name() in _SHELLS:
        dvc = dvc.parent()

    def watch(process: psutil.Process) -> None:
        with suppress(psutil.NoSuchProcess):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os.kill(os.getpid(), signal.SIGTERM)

    if dvc:
        Thread(target=watch, args=(dvc,), daemon=True).start()
