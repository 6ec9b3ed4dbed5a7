"""Movie reviews in ERASER's layout (Zaidan, Eisner and Piatko 2007; DeYoung et al. 2020)."""

import json
from pathlib import Path

from yofo.data.benchmarks.archives import Members, open_members
from yofo.data.corpus import CLASSES, Corpus, InputFile, Row, Source, binary_polarity, parsing
from yofo.settings import PrepareSettings
from yofo.text.words import spaced_spans

_ASPECT = "sentiment"
_LABELS = {"NEG": 0, "POS": 1}
_ARCHIVE = InputFile("movies/movies.tar.gz", "https://www.eraserbenchmark.com/zipped/movies.tar.gz")


def read_split(members: Members, archive: Path, name: str) -> list[Row]:
    rows = []
    for number, line in enumerate(members.text(name), start=1):
        if not line.strip():
            continue
        with parsing(archive / name, number, "an ERASER annotation of one document"):
            review = json.loads(line)
            evidence = [span for group in review["evidences"] for span in group]
            documents = review.get("docids") or {span["docid"] for span in evidence}
            (document,) = documents or [review["annotation_id"]]
            label = _LABELS[review["classification"]]
        text = members.text(f"docs/{document}").read().strip()
        tokens = spaced_spans(text)
        with parsing(archive / name, number, f"an annotation that fits docs/{document}"):
            gold = sorted(
                (tokens[span["start_token"]][0], tokens[span["end_token"] - 1][1])
                for span in evidence
                if span["end_token"] > span["start_token"]
            )
        rows.append(
            Row(review["annotation_id"], text, {_ASPECT: label}, CLASSES[label], gold, True)
        )
    return rows


def _read(folder: Path, settings: PrepareSettings, seed: int) -> Corpus:
    archive = folder / _ARCHIVE.path
    with open_members(archive) as members:
        train, test, dev = (
            read_split(members, archive, f"{name}.jsonl") for name in ("train", "test", "val")
        )
    return Corpus(train, test, dev)


MOVIES = Source(
    "ERASER's movie reviews",
    (_ASPECT,),
    _read,
    binary_polarity,
    lambda aspect: [_ARCHIVE],
    f"The movie reviews state no licence. ERASER publishes them at {_ARCHIVE.url}",
)
