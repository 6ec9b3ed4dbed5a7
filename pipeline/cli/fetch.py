import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from pipeline.workspace import paths
from yofo.errors import UserError, log


def fetch(
    agreed: Annotated[
        bool, Option("--yes", help="Accept the data's terms without being asked.")
    ] = False,
) -> None:
    """Link or download the data that this workspace lacks."""
    from pipeline.config.params import load_params
    from pipeline.workspace.links import link_code, link_inputs, link_weights, where_to_get
    from yofo.data.download import download
    from yofo.data.sources import source_of

    params = load_params()
    settings = params.prepare
    link_code(Path())
    link_weights(params.weights_sources().values())
    missing = link_inputs(Path(), settings)
    if not missing:
        log.info("Every input is in %s/.", paths.INPUTS)
        return
    if not all(file.url for file in missing):
        raise UserError(where_to_get(missing, settings))
    log.info("%s\n%s", source_of(settings).terms, "\n".join(f"  {file.url}" for file in missing))
    if not agreed and not _confirmed():
        raise UserError("Nothing was downloaded. To accept these terms, run `yofo fetch --yes`.")
    for file in missing:
        assert file.url is not None
        download(file.url, paths.INPUTS / file.path, file.sha256)


def _confirmed() -> bool:
    if not sys.stdin.isatty():
        return False
    print("Download these files? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
