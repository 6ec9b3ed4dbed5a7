"""From chosen settings to a workspace that is ready to run."""

from pathlib import Path

from pipeline.config.params_file import as_params, render
from pipeline.config.presets import Preset
from pipeline.config.sections import Params
from pipeline.config.validation import check_fit, check_tokenizers
from pipeline.workspace.create import create_workspace
from pipeline.workspace.links import link_code, link_inputs
from yofo.data.corpus import InputFile


def new_workspace(
    folder: Path, chosen: Preset, inputs: dict[str, Path]
) -> tuple[Params, list[InputFile]]:
    """Returns the validated settings, and the input files that could not be found."""
    for key in ("train.encoder", "retrain.encoder", "train.word_vectors"):
        # A relative path is meant from here, and the stages run in the workspace.
        if (
            key in chosen
            and isinstance(name := chosen[key].value, str)
            and name
            and Path(name).exists()
        ):
            chosen[key] = chosen[key]._replace(value=str(Path(name).resolve()))
    params = as_params(chosen)
    check_fit(params)
    check_tokenizers(params)
    create_workspace(folder, render(chosen), inputs)
    link_code(folder)
    return params, link_inputs(folder, params.prepare)
