from yofo.data.corpus import CLASSES, Corpus
from yofo.data.demo import generate
from yofo.data.splits import make_splits
from yofo.data.tables import RATIONALE_SCHEMA, read_table, write_table
from yofo.evaluation.report import pick_examples, render_report
from yofo.evaluation.scores import label_scores, shares_by_layer
from yofo.settings import PrepareSettings


def test_a_report_without_gold_shows_dev_texts_and_escapes_them(tmp_path):
    row = {
        "text": "a <script>x</script> b c",
        "label": "positive",
        "prediction": "negative",
        "probability": 0.6,
        "spans": [{"start": 2, "end": 20, "score": 0.9}],
        "drop_layers": [2, None, 3, 0],
    }
    write_table(tmp_path / "dev.parquet", [[row]], RATIONALE_SCHEMA, "service", CLASSES)
    dev = read_table(tmp_path / "dev.parquet")
    assert shares_by_layer(dev, 3) == [0.75, 0.5, 0.25]

    _, summary = make_splits(Corpus(generate(50, "service", 0.3, "a"), []), PrepareSettings(), 0)
    summary |= {"aspect": "<i>", "source": "demo", "description": "synthetic reviews"}
    metrics = {f"dev.{name}": value for name, value in label_scores(dev).items()} | {
        f"retrain.{model}_{kind}accuracy": 0.5
        for model in ("rationale", "random", "full_text", "majority")
        for kind in ("", "balanced_")
    }
    settings = {"train.recipe": "stable", "train.encoder": "e", "train.sparsity": 0.2, "seed": 0}
    page = render_report(
        metrics, summary, settings, ["a <warning>"], {"layers": []}, pick_examples(dev, None, 5, 0)
    )
    assert "<mark>&lt;script&gt;x&lt;/script&gt;</mark>" in page
    assert not any(markup in page for markup in ("<script", "<i>", "<warning>", "http"))
    assert all(words in page for words in ("no gold rationales", "(wrong)", "a &lt;warning&gt;"))
