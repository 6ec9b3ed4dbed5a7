from typing import Annotated

from typer import Option


def doctor(
    train: Annotated[
        bool,
        Option("--train", help="Train each recipe for a few steps, and compare it with the CPU."),
    ] = False,
) -> None:
    """Check this set-up, and say what to mend."""
    from pipeline.services import diagnosis, trial_run

    if train:
        trial_run.train_every_recipe()
    else:
        diagnosis.diagnose()
