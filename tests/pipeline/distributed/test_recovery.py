"""The parts of fault handling that need no running service."""

import errno
import io

import pytest
import torch

from pipeline.distributed.checkpoints import STATE_FILE, Checkpoints
from pipeline.distributed.in_process import run_jobs_here
from pipeline.distributed.resources import Node, task_needs
from pipeline.distributed.storage import StoragePath
from pipeline.process.failures import as_user_error
from pipeline.process.redaction import without_secrets
from tests.helpers.tiny import make_job
from yofo.errors import UserError
from yofo.methods.plain import PlainSettings


@pytest.fixture
def checkpoints(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Checkpoints.of("train", "name")


def save(checkpoints, attempt, step):
    path = checkpoints.work_folder / attempt / f"checkpoint_0_{step:09d}" / STATE_FILE
    path.parent.mkdir(parents=True)
    torch.save({"step": step, "weights": torch.ones(10_000)}, path)
    return path


def step_of(saved):
    return torch.load(io.BytesIO(saved.content))["step"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[:-30],
        lambda whole: whole[:9000] + bytes(8) + whole[9008:],
    ],
    ids=["empty", "cut short", "overwritten"],
)
def test_a_damaged_checkpoint_gives_way_to_an_earlier_attempts(checkpoints, damage):
    assert checkpoints.newest() is None
    save(checkpoints, checkpoints.new_attempt(None), 90)
    last = save(checkpoints, checkpoints.new_attempt(checkpoints.newest()), 100)
    assert step_of(checkpoints.newest()) == 100
    last.write_bytes(damage(last.read_bytes()))
    assert step_of(start := checkpoints.newest()) == 90
    assert checkpoints.new_attempt(start) == "attempt-00003"
    assert [path.name for path in checkpoints.work_folder.iterdir()] == ["attempt-00001"]


@pytest.mark.parametrize("place", ["relative", "s3://", "s3://me:hunter22@bucket", "gs://bucket"])
def test_a_bad_place_for_checkpoints_is_refused(monkeypatch, place):
    monkeypatch.setenv("YOFO_CHECKPOINTS", place)
    with pytest.raises(UserError, match="absolute folder or s3://BUCKET"):
        Checkpoints.of("train", "name")


def test_a_full_disk_is_found_behind_another_error():
    wrapped = RuntimeError("The write failed.")
    assert as_user_error(wrapped) is None
    wrapped.__context__ = OSError(errno.ENOSPC, "No space left on device")
    assert "A disk is full" in str(as_user_error(wrapped))


def test_secrets_are_blanked(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "abc/def123")
    text = "key abc/def123 for postgresql://me:p@ss@db/mlflow"
    assert without_secrets(text) == "key *** for postgresql://db/mlflow"


def test_tasks_fit_the_smallest_node_that_works():
    nodes = [Node(0, 0), Node(2, 0), Node(16, 1)]
    assert task_needs(nodes, use_gpus=False) == Node(2, 0)
    assert task_needs(nodes, use_gpus=True) == Node(1, 1)
    with pytest.raises(UserError, match="No Ray node"):
        task_needs(nodes[:2], use_gpus=True, least=Node(1, 1))


def test_classifiers_in_the_stages_own_process_resume_from_their_checkpoint(encoder, tmp_path):
    def jobs():
        return {"plain": make_job(encoder, settings=PlainSettings(encoder=encoder, epochs=3))}

    def run_in(name, on_point):
        checkpoints = Checkpoints(StoragePath.local(tmp_path / name), tmp_path / name)
        return run_jobs_here("retrain", jobs(), checkpoints, tmp_path / "frozen", on_point)["plain"]

    def crash_in_the_second_epoch(name, curve, point):
        if point.get("epoch") == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_in("broken", crash_in_the_second_epoch)
    steps = []
    resumed = run_in("broken", lambda _, __, point: steps.append(point["step"]))
    assert resumed.curves == run_in("whole", lambda *_: None).curves
    assert min(steps) > resumed.curves["train"][0]["step"]
