"""What every stage does around its own work: read the settings, track the run, write the record."""

from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from pipeline.entry import log, run_program
from pipeline.fingerprint import digest_files
from pipeline.params import flat_params, load_params
from pipeline.records import SECTIONS, Record, write_record
from pipeline.tracking import LiveRun
from yofo.settings import Params

Work = Callable[[Params, LiveRun], Record]


def run_stage(stage: str, work: Work) -> NoReturn:
    def main() -> None:
        params = load_params()
        own_params = flat_params(params, SECTIONS[stage])
        with LiveRun(stage, params, own_params) as live:
            record = work(params, live)
            record.params = own_params | record.params
            record.outputs_digest = digest_files(*map(Path, record.outputs))
            for warning in record.warnings:
                log.warning("Warning: %s", warning)
            write_record(stage, record)
            live.finish(record)

    run_program(main)
