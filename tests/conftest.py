import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

_OWN_SET_UP = ("RAY_", "MLFLOW_", "PREFECT_", "YOFO_", "AWS_")  # a developer's, not the tests'

# Before any Hugging Face library is imported, here and in the processes that tests start.
os.environ["HF_HUB_OFFLINE"] = "1"
for address in [
    name for name in os.environ if name.startswith(_OWN_SET_UP) and name != "YOFO_DATA_DIR"
]:
    os.environ.pop(address, None)
# The product must not see it unasked, but xdist's workers, which start later, have to.
_DATA_DIR = os.environ.setdefault("TESTS_DATA_DIR", os.environ.pop("YOFO_DATA_DIR", ""))
if "PYTEST_XDIST_WORKER" in os.environ:  # the other worker needs the other core
    os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def _without_teachers(folder):
    """The tests find no stored answer, and no default teacher, which would take them minutes."""
    home = Path(os.environ.get("HF_HOME", "~/.cache/huggingface")).expanduser()
    (hub := folder / "hub").mkdir()
    for model in Path(os.environ.get("HF_HUB_CACHE", home / "hub")).glob("models--*"):
        if "deberta" not in model.name.lower():
            (hub / model.name).symlink_to(model.resolve())
    return {"HF_HUB_CACHE": str(hub), "YOFO_CACHE_DIR": str(folder / "yofo")}


_CACHES = tempfile.TemporaryDirectory(prefix="yofo-tests-")
os.environ |= _without_teachers(Path(_CACHES.name))


def pytest_configure():
    from pipeline.process.entry import switch_telemetry_off

    switch_telemetry_off()


def pytest_collection_modifyitems(items):
    """The slowest modules go first, so that two workers end together."""
    slow = {item.path for item in items if item.get_closest_marker("pipeline")}
    items.sort(key=lambda item: (item.path.name != "test_pipeline.py", item.path not in slow))


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    from tests.helpers.tiny import save_encoder

    kinds = ("bert", "roberta", "distilbert")
    return {kind: save_encoder(tmp_path_factory.mktemp(kind), kind) for kind in kinds}


@pytest.fixture(scope="session")
def encoder(encoders):
    return encoders["bert"]


@pytest.fixture(scope="session")
def model_folder(encoder, tmp_path_factory):
    """An untrained model, whose gate keeps about half of the words."""
    from tests.helpers.tiny import as_model, halving_network, make_job
    from yofo.saving.folder import save_model

    network = halving_network(make_job(encoder, gate_smoothing=3, max_length=64))
    folder = tmp_path_factory.mktemp("saved") / "model"
    save_model(folder, as_model(network))
    return folder


@pytest.fixture(scope="session")
def data_dir():
    if not _DATA_DIR:
        pytest.skip("YOFO_DATA_DIR does not name a folder with the benchmark files")
    return Path(_DATA_DIR).resolve()


@pytest.fixture
def no_answers(tmp_path, monkeypatch):
    """An empty store of teachers' answers, in this process and in those that it starts."""
    monkeypatch.setenv("YOFO_CACHE_DIR", str(tmp_path / "answers"))
    return tmp_path / "answers"
