"""Ours and the peers in turn, on the same texts and threads, from text in to spans out."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.in_process import prepared
from benchmarks.speed.measure import print_table, ratio, seconds, watching_memory, with_range
from benchmarks.speed.models import ASPECT, beer, trained
from benchmarks.speed.peers import Peers
from yofo import Rationalizer
from yofo.data.tables import Table
from yofo.encoder.language import SMALL_ENCODER
from yofo.encoder.pretrained import load_pretrained
from yofo.errors import log
from yofo.evaluation.classifiers import Baseline, embeddings_baseline, tfidf_baseline
from yofo.runtime.model import load
from yofo.saving.export import export_model
from yofo.saving.folder import load_model

System = Callable[[list[str]], Any]

_TEXTS, _PEER_ROWS = 200, 40
BASELINE = "plain classifier, `transformers` in sorted batches of 16"
GRADIENTS = "integrated gradients on it, 50 steps"
_FEWER_TEXTS = {GRADIENTS: 2}


def compare(work: Path, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        train, _, test = prepared(beer("sentence")).tables.values()
        systems = _peers(work, train) | _ours(work, Path(folder))
    texts = test.having("heldout").column("text")[:_TEXTS]
    speeds: dict[str, list[float]] = {name: [] for name in systems}
    peaks = dict.fromkeys(systems, 0.0)
    for run in systems.values():
        run(texts[:1])
    for number in range(rounds):
        log.info("Round %d of %d.", number + 1, rounds)
        for name, run in systems.items():
            count = _FEWER_TEXTS.get(name, _TEXTS)
            own = texts if count == _TEXTS else texts[number * count :][:count]
            with watching_memory() as memory:
                speeds[name].append(len(own) / seconds(partial(run, own)))
            peaks[name] = max(peaks[name], memory.peak - memory.before)
    print_table(
        ["system", "reviews a second", "against the first", "peak MB added"],
        [
            [name, with_range(own, ".4g"), ratio(own, speeds[BASELINE]), f"{peaks[name]:.0f}"]
            for name, own in speeds.items()
        ],
    )


def _peers(work: Path, train: Table) -> dict[str, System]:
    def answers(baseline: Baseline) -> System:
        return lambda texts: baseline.classifier.predict_proba(baseline.features(texts))

    peers, every = Peers(trained("plain", work)), (train.column("text"), train.column("label"))
    few = every[0][:_PEER_ROWS], every[1][:_PEER_ROWS]
    embeddings = embeddings_baseline(load_pretrained(SMALL_ENCODER), few, few, train.target)
    return {
        BASELINE: peers.batched,
        "the same, exported to ONNX Runtime in int8": peers.in_int8(),
        GRADIENTS: peers.integrated_gradients,
        "frozen embeddings and logistic regression, as in SetFit": answers(embeddings),
        "TF-IDF and logistic regression": answers(tfidf_baseline(every, few, train.target)),
    }


def _ours(work: Path, scratch: Path) -> dict[str, System]:
    def loaded(model: str, backend: Any = "float32", aspects: str | None = ASPECT) -> System:
        own = Rationalizer.from_pretrained(trained(model, work), device="cpu", backend=backend)
        return partial(own.explain, aspects=aspects)

    export_model(load_model(trained("sentence", work)), scratch / "export", int8=False)
    return {
        "`sentence`, the main aspect": loaded("sentence"),
        "the same, exported in float32": partial(load(scratch / "export").explain, aspects=ASPECT),
        "the same in int8": loaded("sentence", "int8"),
        "`sentence`, all five aspects": loaded("sentence", aspects=None),
        "`word`": loaded("word"),
        "`word` in int8": loaded("word", "int8"),
        "`word` with `train.k=0`": loaded("word-k0"),
    }
