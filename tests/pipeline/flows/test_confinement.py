"""What a deployment may read, and where the services listen."""

import shutil

import pytest

from pipeline.flows.confinement import confined
from pipeline.flows.form import given_and_request
from pipeline.services.plan import Addresses
from tests.helpers.tickets import tickets, write_csv
from yofo.errors import UserError

KEYS = (
    "prepare.file",
    "prepare.test_file",
    "train.encoder",
    "retrain.encoder",
    "train.word_vectors",
)


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    for name in ("data/folder", "private", "hub/model"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "private/config.json").write_text('{"model_type": "hunter22"}')
    (tmp_path / "data/link").symlink_to(tmp_path / "private")
    (tmp_path / "data/folder/config.json").symlink_to(tmp_path / "private/config.json")
    monkeypatch.setenv("YOFO_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "data"


@pytest.mark.parametrize("key", KEYS)
def test_no_key_names_a_file_outside_the_data_folder(key, tmp_path):
    private = tmp_path / "private"
    for name in (private, tmp_path / "none", "../private", "link", "link/config.json", "folder"):
        with pytest.raises(UserError, match=f"^{key} lies outside YOFO_DATA_DIR"):
            confined({key: str(name)})
    with pytest.raises(UserError, match="is not a setting"):
        confined({f"{key}={private} #": 1})


def test_a_folder_beside_the_worker_does_not_pass_as_a_hub_name():
    with pytest.raises(UserError, match="outside"):
        confined({"train.encoder": "private"})


def test_the_data_folder_the_model_cache_and_the_hub_are_open(data, encoder, tmp_path):
    local, cached = shutil.copytree(encoder, data / "tiny"), str(tmp_path / "hub/model")
    same = {"preset": "demo", "prepare.file": "a.csv", "retrain.encoder": "intfloat/e5-small-v2"}
    same |= {"train.word_vectors": None, "train.sparsity": 0.1, "publish.run_name": "../2"}
    for given, meant in [("tiny", str(local)), (str(local), str(local)), (cached, cached)]:
        assert confined(same | {"train.encoder": given}) == same | {"train.encoder": meant}


def test_each_deployment_refuses_before_it_reads(tmp_path):
    from pipeline.flows.deployed import grid, run, study

    outside = {"train.encoder": str(tmp_path / "private")}
    for state in (
        run.fn(overrides=outside),
        grid.fn({"seed": [0]}, overrides=outside),
        grid.fn({key: [value] for key, value in outside.items()}),
        study.fn("masking", overrides=outside),
    ):
        assert state.is_failed()
        assert state.message.startswith("train.encoder lies outside")
        assert "hunter22" not in state.message


def test_mlflow_stays_on_loopback_until_it_is_given_an_address_of_its_own(monkeypatch):
    monkeypatch.setenv("YOFO_HOST", "192.0.2.1")
    addresses = Addresses.from_environment()
    assert (addresses.of("Prefect"), addresses.of("MLflow")) == ("192.0.2.1:4200", "127.0.0.1:5000")
    monkeypatch.setenv("YOFO_MLFLOW_HOST", "0.0.0.0")
    assert Addresses.from_environment().host_of("MLflow") == "0.0.0.0"


def test_a_file_goes_to_the_parameter_data(tmp_path, monkeypatch):
    monkeypatch.setenv("YOFO_DATA_DIR", str(tmp_path))
    write_csv(tmp_path / "a.csv", tickets(40))
    columns = {"text": None, "label": None, "label_kind": None, "map": None}
    assert given_and_request("a.csv", columns, {})[1].data == tmp_path / "a.csv"
    with pytest.raises(UserError, match="to the parameter data"):
        given_and_request(None, columns, {"prepare.file": "a.csv"})
