import csv
import io
import json
import re
import shutil
import sys
from dataclasses import asdict
from itertools import pairwise

import pytest
from mlflow import MlflowClient

from benchmarks.study import measure
from pipeline.studies.cells import distinct_runs, expand
from pipeline.studies.declaration import Study, read_study, study_file
from pipeline.studies.formats import PUBLISHED, as_csv, as_latex, as_markdown
from pipeline.studies.outputs import log_study, open_store
from pipeline.studies.table import StudyTable, table_rows
from pipeline.workspace.links import CODE_ROOT
from pipeline.workspace.records import Record, record_path
from tests.helpers.commands import run
from tests.helpers.tiny import of_preset
from yofo import UserError
from yofo.atomic import write_json
from yofo.encoder.config import EncoderConfig
from yofo.methods.recipes import RECIPES
from yofo.run.resolve import train_settings

STUDIES = (
    "decorrelated",
    "correlated",
    "skew",
    "hotel",
    "retrain",
    "decay",
    "masking",
    "selectors",
    "ladder",
)


@pytest.fixture
def _known_encoders(monkeypatch):
    """The tests have no network, and the check needs only an encoder's depth."""

    def config(name):
        sizes = dict.fromkeys(("vocabulary", "positions", "hidden", "feed_forward", "heads"), 512)
        layers = 6 if "-L6-" in name else 12
        return EncoderConfig(**sizes, layers=layers, activation="gelu", norm_epsilon=1e-12)

    for module in ("methods.settings", "paper.settings", "paper.taught.settings", "run.resolve"):
        monkeypatch.setattr(f"yofo.{module}.encoder_config", config)


def built_in(name, scale):
    return expand(read_study(study_file(name)), scale, {})


@pytest.mark.usefixtures("_known_encoders")
@pytest.mark.parametrize("scale", ["small", "paper"])
@pytest.mark.parametrize("name", STUDIES)
def test_each_grid_expands_and_passes_the_settings_check(name, scale):
    cells = built_in(name, scale)
    assert len(distinct_runs(cells)) == 3 * len(cells) > 3
    sources = {cell.runs[0].params.prepare.source for cell in cells} - {"demo"}
    assert {source.endswith("-small") for source in sources} == {scale == "small"}
    if published := read_study(study_file(name)).published:
        assert scale == "small" or any(published.figure(cell.labels) for cell in cells)


@pytest.mark.usefixtures("_known_encoders")
def test_the_study_on_bert_has_the_papers_equations_and_its_k():
    runs = [cell.runs[0].params for cell in built_in("bert", "small")]
    assert {(one.train.name, one.train.gathering_layers(12)) for one in runs} == {("paper", 9)}
    assert [one.prepare.aspect for one in runs if not one.retrain.skip] == ["appearance"]


@pytest.mark.usefixtures("_known_encoders")
def test_studies_share_their_reference_cell():
    sharing = set(STUDIES) - {"retrain", "ladder"}
    names = [set(distinct_runs(built_in(name, "small"))) for name in sharing]
    assert len(set.intersection(*names)) == 3


@pytest.mark.usefixtures("_known_encoders")
@pytest.mark.parametrize(
    ("scale", "data", "layers", "frozen"),
    [("small", "demo", 6, 4), ("small", "small aroma", 6, 3), ("paper", "aroma", 12, 0)],
)
def test_the_ladder_goes_from_paper_to_stable_one_change_at_a_time(scale, data, layers, frozen):
    def on_selecting_gate(step):
        depths = step.gate_depths(layers)
        return sum(depth >= step.k for depth in depths) / len(depths)

    steps = [c.runs[0].params.train for c in built_in("ladder", scale) if data in c.title]
    assert steps[0].name == "paper"
    assert {len(set(map(str, new)) - set(map(str, old))) for old, new in pairwise(steps[1:])} == {1}
    for key in ("sparsity_weight", "contiguity_weight"):
        pulls = [getattr(step, key) * on_selecting_gate(step) for step in steps]
        assert pulls == pytest.approx(pulls[:1] * len(steps), rel=0.01)
    assert {step.frozen_count(layers) for step in steps} == {frozen}
    stable = train_settings(recipe="stable")
    for key in [*RECIPES["paper"].defining, "gate_bias"]:
        assert getattr(steps[-1], key) == getattr(stable, key)


@pytest.mark.usefixtures("_known_encoders")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("claim: x", "scales: Field required"),
        ("claim: x\nscales: {small: [{model: []}]}", "scales.small.0.model"),
        ("claim: x\nscale: {}", "A study has the keys"),
        ("claim: [", "not valid YAML"),
        ("claim: x\nscales: {tiny: [{model: [DR]}]}", "no scale 'small'"),
        ("claim: x\nscales: {small: [{model: [DRR]}]}", "Did you mean DR"),
        ("claim: x\nscales: {small: [{train.sparsty: [0.1]}]}", "Did you mean train.sparsity"),
        ("claim: x\nscales: {small: [{train.k: [1, 7]}]}", "cell with train.k 1 cannot run"),
        ("claim: x\nset: {seed: 1}\nscales: {small: [{model: [DR]}]}", "as `seeds`"),
        (f"claim: x\nscales: {{small: [{{train.epochs: {list(range(400))}}}]}}", "1200 runs"),
    ],
)
def test_a_bad_study_gets_one_line_with_the_cause(tmp_path, text, message):
    (tmp_path / "own.yaml").write_text(text)
    with pytest.raises(UserError) as caught:
        expand(read_study(tmp_path / "own.yaml"), "small", {})
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.usefixtures("_known_encoders")
def test_the_readmes_study_is_two_runs_that_need_no_download():
    runs = [run for cell in built_in("masking", "demo") for run in cell.runs]
    assert [run.params.prepare.source for run in runs] == ["demo", "demo"]


@pytest.mark.usefixtures("_known_encoders")
def test_the_example_in_the_docs_expands(tmp_path):
    page = (CODE_ROOT / "docs/reference/studies.md").read_text(encoding="utf-8")
    (tmp_path / "own.yaml").write_text(page.split("```yaml")[1].split("```")[0])
    cells = expand(read_study(tmp_path / "own.yaml"), "small", {})
    assert [cell.runs[0].params.train.gate_smoothing for cell in cells] == [21, 21, 1, 1, 1]


@pytest.fixture
def table(_known_encoders, tmp_path):
    published = {"note": "x.", "sources": ["beer-small"], "by": ["model"], "f1": {"DR": 77.3}}
    grid = {"data": ["aroma", "correlated aroma"], "model": ["DR", "a_b & <c>"]}
    study = Study(
        claim="It works.", scales={"small": [grid]}, parts={"a_b & <c>": {}}, published=published
    )
    cells = expand(study, "small", {})
    for cell in cells:
        for seed, one in enumerate(cell.runs):
            metrics = {
                "test.f1": 0.5 + seed / 10,
                "test.sparsity": 0.16,
                "dev.balanced_accuracy": 0.8,
            }
            metrics |= {
                "dev.classes.a.rows": 5,
                "dev.classes.b.rows": 5,
                "baselines.random_f1": 0.15,
            }
            record = Record(metrics, [], params={"model.supervision": "one binary label"})
            for stage in ("train", "evaluate"):
                write_json(tmp_path / one.name / record_path(stage), asdict(record))
    rows = table_rows(study, cells, tmp_path, {cells[1].runs[2].name: "It broke."})
    return StudyTable("own", study, {"scale": "small", "commit": "abc", "hardware": "a CPU"}, rows)


def test_a_failures_message_stays_out_of_mlflow(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the message may quote a text
    log_study(open_store(tmp_path), table, [])
    logged = {path.name: path.read_bytes() for path in tmp_path.glob("mlruns/**/own.*")}
    assert b"Failed, with" in logged["own.md"]
    assert b"It broke" not in b"".join([*logged.values(), (tmp_path / "mlflow.db").read_bytes()])


def test_the_table_has_means_spreads_failures_and_a_floor(table):
    first, failed, *rest = csv.DictReader(io.StringIO(as_csv(table)))
    assert (first["recipe"], first["word F1"], first["word F1 sd"]) == ("dr", "60.00", "10.00")
    assert (failed["runs"], failed["word F1"], failed["failure"]) == (
        "2 of 3",
        "55.00",
        "It broke.",
    )
    floors = [
        (r["data"], r["word F1"], r["balanced dev accuracy"])
        for r in rest
        if r["recipe"] == "random words"
    ]
    assert floors == [("aroma", "15.00", "50.00"), ("correlated aroma", "15.00", "50.00")]


def test_a_floor_does_not_bear_the_name_of_the_only_model(table, tmp_path):
    only = expand(table.study, "small", {})[:1]
    model, *floors = table_rows(table.study, only, tmp_path, {})
    assert model.labels == {"data": "aroma", "model": "DR"}
    assert [floor.labels for floor in floors] == [{"data": "aroma"}] * 2


def test_published_figures_never_stand_beside_resampled_data(table):
    rows = csv.DictReader(io.StringIO(as_csv(table)))
    assert [(r["data"], r["model"], r[PUBLISHED]) for r in rows if r[PUBLISHED]] == [
        ("aroma", "DR", "77.3")
    ]


def test_labels_stay_text_in_markdown_and_latex(table):
    assert (
        r"| a_b & \<c\> | taught | one binary label | 2 of 3 (failed) | 55.0 ± 7.1 |"
        in as_markdown(table)
    )
    assert re.search(r"a\\_b \\& \\ensuremath\{<\}c\\ensuremath\{>\} +& taught", as_latex(table))
    assert r"60.0 $\pm$ 10.0" in as_latex(table)


def test_a_label_is_never_read_as_a_number(table):
    for row in table.rows:
        row.labels = {"share": "0.10"}
    assert "| 0.10 |" in as_markdown(table)
    assert " 0.10 " in as_latex(table)


def test_a_study_in_one_process_has_the_retraining_figures_that_bert_reads(encoder, tmp_path):
    tiny = [
        f"{key}.{setting}"
        for key in ("train", "retrain")
        for setting in (f"encoder={encoder}", "epochs=1")
    ]
    tiny += ["train.k=2", "train.frozen_layers=1", "prepare.demo_rows=80"]
    metrics = measure(of_preset("demo", None, tiny), tmp_path)["evaluate"].metrics
    assert metrics["retrain.majority_balanced_accuracy"] == 0.5
    assert all(0 < metrics[key] <= 1 for key in read_study(study_file("bert")).figures.values())


@pytest.mark.pipeline
@pytest.mark.slow
def test_a_tiny_study_marks_a_failed_cell_and_then_repeats_only_that(encoder, tmp_path):
    broken = shutil.copytree(encoder, tmp_path / "copy")
    (broken / "model.safetensors").unlink()
    study = {
        "claim": "Both learn.",
        "seeds": [0],
        "set": {"prepare.demo_rows": 120, "train.epochs": 1},
        "parts": {
            "DR": {"train.method": "dr", "train.encoder": str(broken)},
            "LTP": {
                "train.selector": "ltp",
                "train.encoder": encoder,
                "train.k": 2,
                "train.frozen_layers": 1,
            },
        },
        "scales": {"small": [{"model": ["DR"]}, {"model": ["LTP"], "train.gate_scale": [4, 2]}]},
        "counts": {"too much": "test.too_much"},
    }
    (tmp_path / "tiny.yaml").write_text(json.dumps(study))
    results = tmp_path / "yofo-studies/results/small"

    def rows():
        return list(csv.DictReader(io.StringIO((results / "tiny.csv").read_text())))

    first = run("yofo", "study", "tiny.yaml", cwd=tmp_path, fails=True)
    assert first.stderr.startswith("The study tiny at scale small has 3 runs")
    assert "1 of 3 runs failed" in first.stderr
    assert "0 of 1 (failed)" in first.stdout
    assert "could not be loaded" in rows()[0]["failure"]
    assert first.stderr.count("frozen layers:   0%") == 1  # the second run reads them
    assert not list(tmp_path.glob("yofo-studies/runs/frozen-*"))
    scored = [path.read_text() for path in tmp_path.glob("yofo-studies/runs/*/metrics.json")]
    assert [("tfidf_" in one, "embeddings_" in one) for one in scored] == [(True, False)] * 2

    shutil.copy(f"{encoder}/model.safetensors", broken)
    second = run("yofo", "study", "tiny.yaml", cwd=tmp_path)
    assert second.stdout.count("Running stage 'train'") == 1
    dr, ltp, _, window, _ = rows()
    assert (dr["recipe"], ltp["recipe"], window["supervision"]) == ("dr", "stable", "none")
    assert dr["supervision"] == "one binary label"
    assert all(0 < float(row["word F1"]) < 100 and row["hardware"] for row in rows())
    assert float(dr["too much"]) > 0

    shorter = sys.executable, "-m", "benchmarks.study", tmp_path / "tiny.yaml"
    run(*shorter, "--folder", tmp_path / "alone", cwd=CODE_ROOT)
    assert (tmp_path / "alone/tiny.csv").read_text() == (results / "tiny.csv").read_text()

    store = MlflowClient(f"sqlite:///{tmp_path / 'yofo-studies/mlflow.db'}")
    experiment = [store.get_experiment_by_name("yofo-studies").experiment_id]
    studies = store.search_runs(experiment, "tags.`yofo.kind` = 'study'")
    assert [one.info.status for one in studies] == ["FINISHED", "FAILED"]
    logged = {artifact.path for artifact in store.list_artifacts(studies[0].info.run_id)}
    assert (
        logged
        == {path.name for path in results.iterdir()}
        == {f"tiny.{s}" for s in ("md", "csv", "tex", "png")}
    )
    assert len(store.search_runs(experiment, "tags.`yofo.study.tiny` = 'small'")) == 3
