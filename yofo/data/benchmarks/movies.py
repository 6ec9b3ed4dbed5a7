"""Movie reviews in ERASER's layout (Zaidan, Eisner and Piatko 2007; DeYoung et al. 2020)."""

from pathlib import Path

from yofo.data.benchmarks.archives import Members, open_members
from yofo.data.corpus import CLASSES, Corpus, InputFile, Row, Source, binary_polarity, parsing
from yofo.data.files.eraser import annotation
from yofo.settings import PrepareSettings

_ASPECT = "sentiment"
_LABELS = {"NEG": 0, "POS": 1}
_ARCHIVE = InputFile("movies/movies.tar.gz", "https://www.eraserbenchmark.com/zipped/movies.tar.gz")


def read_split(members: Members, archive: Path, name: str) -> list[Row]:
    rows = []
    for number, line in enumerate(members.text(name), start=1):
        if line.strip():
            with parsing(archive / name, number, "an ERASER annotation that fits one document"):
                row = annotation(line, lambda docid: members.text(f"docs/{docid}").read())
                label = _LABELS[row["label"]]
            rated: dict[str, float | None] = {_ASPECT: label}
            rows.append(
                Row(row["annotation_id"], row["text"], rated, CLASSES[label], row["gold"], True)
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
