"""The sources that come as an archive: the official hotel set and ERASER's movies."""

import io
import json
import tarfile
import zipfile

import pytest

from yofo import UserError
from yofo.data.benchmarks.hotel import HOTEL, read_labelled
from yofo.data.benchmarks.movies import MOVIES
from yofo.data.splits import make_splits
from yofo.settings import PrepareSettings


def marked(row):
    return [row.text[start:end] for start, end in row.gold]


def test_the_official_hotel_layout(tmp_path):
    (tmp_path / "hotel").mkdir()
    settings = PrepareSettings(source="hotel", aspect="service")
    with zipfile.ZipFile(tmp_path / "hotel/data.zip", "w") as archive:
        archive.writestr(
            "data/oracle/hotel_Service.train",
            "task\tlabel\ttext\nt\t0\tslow\nt\t1\tquick\nt\t1\tkind staff here\n",
        )
        archive.writestr("data/oracle/hotel_Service.dev", "task\tlabel\traw\nt\t0\tno\nt\t1\tyes\n")
        archive.writestr(
            "data/target/hotel_Service.train",
            "task\tlabel\ttext\trationale\nt\t1\tkind staff here\t1 1 0 0 0\n",
        )
    splits, summary = make_splits(HOTEL.read(tmp_path, settings, 0), settings, 0)
    assert {row.text: row.label for row in splits["dev"]} == {"no": "negative", "yes": "positive"}
    assert marked(splits["test"][0]) == ["kind staff"]
    assert summary["left_out"] == {"also in the test set": 1}
    with pytest.raises(UserError, match="holds no oracle/hotel_Location"):
        HOTEL.read(tmp_path, PrepareSettings(aspect="location"), 0)


def test_a_hotel_review_may_start_with_a_quote(tmp_path):
    content = 'task\tlabel\ttext\nt\t0\t" never again\nt\t1\tfine\nt\t1\ta 12 " bed\n'
    rows = read_labelled(io.StringIO(content), tmp_path, "service", annotated=False)
    assert [row.text for row in rows] == ['" never again', "fine", 'a 12 " bed']


def write_movies(folder, end_token):
    span = {"docid": "a.txt", "start_token": 3, "end_token": end_token}
    line = json.dumps({"annotation_id": "a.txt", "classification": "NEG", "evidences": [[span]]})
    files = {f"{name}.jsonl": line for name in ("train", "val", "test")}
    (folder / "movies").mkdir(exist_ok=True)
    with tarfile.open(folder / "movies/movies.tar.gz", "w:gz") as archive:
        for name, text in (files | {"docs/a.txt": "a film .\nvery dull .\n"}).items():
            member = tarfile.TarInfo(f"./movies/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))


def test_erasers_layout_and_its_faults(tmp_path):
    write_movies(tmp_path, end_token=5)
    (row,) = MOVIES.read(tmp_path, PrepareSettings(), 0).test
    assert (row.label, marked(row)) == ("negative", ["very dull"])
    write_movies(tmp_path, end_token=50)
    with pytest.raises(UserError, match=r"Line 1 of .*train.jsonl .* fits one document"):
        MOVIES.read(tmp_path, PrepareSettings(), 0)
    (tmp_path / "movies/movies.tar.gz").write_text("not an archive")
    with pytest.raises(UserError, match="intact copy"):
        MOVIES.read(tmp_path, PrepareSettings(), 0)


def test_the_movie_reviews_are_read_whole(data_dir):
    corpus = MOVIES.read(data_dir, PrepareSettings(), 0)
    rows = corpus.train + corpus.dev + corpus.test
    assert [len(part) for part in (corpus.train, corpus.dev, corpus.test)] == [1600, 200, 199]
    assert sum(len(row.text.split()) for row in rows) / len(rows) == pytest.approx(774, abs=3)
