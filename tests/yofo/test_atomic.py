"""What killed runs and file browsers leave behind."""

import signal
import subprocess
import sys
import tempfile

import pytest

from yofo import UserError
from yofo.atomic import atomic_path, contents, scratch_folder, write_text

KILLED = """
import os, sys
from pathlib import Path
from yofo.atomic import atomic_path, scratch_folder
with atomic_path(Path(sys.argv[1], "model")) as draft, scratch_folder():
    draft.mkdir()
    os.kill(os.getpid(), 9)
"""


def test_a_killed_runs_drafts_are_removed_by_the_next_and_a_live_ones_are_not(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == -signal.SIGKILL
    assert len(contents(tmp_path)) == 2
    with scratch_folder() as live, scratch_folder(), atomic_path(tmp_path / "model") as draft:
        draft.mkdir()
        assert live.exists()
    assert contents(tmp_path) == {"model"}


def test_a_file_browsers_notes_are_no_content(tmp_path):
    for name in (".DS_Store", "Thumbs.db", "._model", ".notes"):
        (tmp_path / name).touch()
    assert contents(tmp_path) == {".notes"}


def test_an_output_under_a_file_names_that_file(tmp_path):
    (tmp_path / "a.csv").touch()
    with pytest.raises(UserError, match=r"a\.csv is a file"):
        write_text(tmp_path / "a.csv/deep/out.txt", "")
