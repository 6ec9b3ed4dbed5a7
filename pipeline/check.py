"""Stage: refuse bad settings before any result is touched, link the inputs, fingerprint the stages."""

from pathlib import Path

from pipeline.config.params import load_params
from pipeline.process.entry import run_program
from pipeline.runner.preflight import check
from pipeline.workspace import paths
from pipeline.workspace.fingerprints import code_fingerprint, digest, weights_digest
from pipeline.workspace.links import link_code, link_weights
from pipeline.workspace.records import SECTIONS
from yofo.atomic import write_text
from yofo.errors import log


def main() -> None:
    check(params := load_params())
    for note in params.notes:
        log.warning("Note: %s", note)
    sources = params.weights_sources()
    link_code(Path())
    link_weights(sources.values())
    weights = {section: weights_digest(source) for section, source in sources.items()}
    for stage, sections in SECTIONS.items():
        # The baselines of full_text use the encoder of train.
        read = sorted(sections | ({"train"} if stage == "full_text" else set()))
        read += {"teach": ["train", "teacher"], "train": ["teacher"]}.get(stage, [])
        # The settings are there with their defaults filled in, which DVC does not see.
        inputs = params.flat(sections), [weights.get(name) for name in read]
        write_text(paths.FINGERPRINTS / stage, digest(code_fingerprint(stage), inputs) + "\n")


if __name__ == "__main__":
    run_program(main)
