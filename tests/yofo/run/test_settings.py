import shutil
from itertools import permutations
from pathlib import Path

import pytest
from transformers import BertConfig

from pipeline.config.params import flat_keys, load_params, parse_yaml
from pipeline.config.params_file import render
from pipeline.distributed.resources import Node, worker_needs
from pipeline.workspace.fingerprints import code_fingerprint
from pipeline.workspace.links import CODE_ROOT, PACKAGES
from pipeline.workspace.records import SECTIONS
from tests.helpers.tiny import ASPECT, of_preset
from yofo import UserError
from yofo.data.sources import source_of
from yofo.encoder.config import EncoderConfig
from yofo.methods.recipes import RECIPES, Recipe
from yofo.methods.settings import FitSettings, Task
from yofo.registry import METHODS
from yofo.run.checks import check_fit
from yofo.run.keys import fields_by_key
from yofo.run.presets import PRESETS
from yofo.run.resolve import resolve, train_settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: {sparsty: 0.1}", "train.sparsty is not a setting. Did you mean train.sparsity?"),
        ("sparsity: 0.1", "Did you mean train.sparsity?"),
        ("trian: {}", "Did you mean train?"),
        ("train: {sparsity: 1.5}", "is 1.5, but should be less than 1"),
        ("train: {sparsity: .nan}", "train.sparsity"),
        ("train: {epochs: true}", "train.epochs"),
        ("train: {decay: steep}", "'cliff', 'linear', 'exponential' or 'logarithmic'"),
        ("train: {recipe: stabel}", "Did you mean stable?"),
        ("train: {gate_smoothing: 4}", "Use 5"),
        ("train: {threshold: 2}", "train.threshold"),
        ("retrain: {batch_size: 1, workers: 2}", "Raise batch_size"),
        ("train: {recipe: sentence, long_texts: truncate}", "Set train.long_texts to windows"),
        ("train: {recipe: paper, context: sentence}", "Set train.long_texts to windows"),
        ("train: {method: paper}", "Give it to train.recipe"),
        ("train: {recipe: sentence, unit: word}", "should be 'sentence'"),
        ("train: {method: rpn}", "Did you mean rnp"),
        ("train: {method: dr, reader: transformer, word_vectors: a}", "word_vectors to null"),
        ("prepare: {correlate: true, decorrelate: true}", "both true"),
        ("train: 3", "train should hold"),
        ("", "the file should hold"),
        ("train: [", "not valid YAML"),
        ("seed: 1\nseed: 2", "duplicate key"),
    ],
)
def test_a_bad_params_file_gets_one_line_with_the_cause(tmp_path, text, message):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(UserError) as caught:
        load_params(tmp_path / "params.yaml")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"train": {"k": 3, "d": 2}}, r"3 \+ 2 = 5, but .* has 4 layers"),
        ({"train": {"k": 1, "frozen_layers": 2}}, "gate among the frozen layers"),
        ({"train": {"k": 4, "d": 0, "pooling": "cls"}}, "train.pooling to mean"),
        ({"train": {"recipe": "sentence", "k": 5}}, "Set it to 4 or less"),
        ({"train": {"other_aspects": "all"}}, "Several aspects need"),
        ({"train": {"recipe": "sentence", "other_aspects": ["fod"]}}, "Did you mean food"),
        ({"train": {"selector": "power"}}, "Did you mean power-bert"),
        ({"train": {"selector": "ltp", "k": 4, "d": 0}}, "the last gate has none"),
        ({"train": {"selector": "tr-bert", "unit": "word"}}, "train.unit to piece"),
        ({"train": {"method": "dr", "word_vectors": "none.txt"}}, "is no file"),
        ({"extract": {"skip_train": True}}, "retrain.skip to true"),
        ({"prepare": {"source": "hotel", "correlate": True}}, "several ratings"),
        ({"retrain": {"frozen_layers": 5}}, "retrain.frozen_layers"),
        ({"train": {"encoder": "no/such-encoder"}}, "Check its spelling"),
        ({"prepare": {"source": "beer_small"}}, "Did you mean beer-small"),
        ({"prepare": {"source": "demo", "file": "a.csv"}}, "would be read in its place"),
        ({"prepare": {"source": "beer"}}, "appearance, aroma, palate"),
    ],
)
def test_settings_that_do_not_fit_are_refused_by_name(encoder, given, message):
    sections = {name: {"encoder": encoder} | given.get(name, {}) for name in ("train", "retrain")}
    with pytest.raises(UserError, match=message):
        check_fit(resolve(flat_keys(given | sections)))


def test_recipes_place_their_gates():
    sizes = dict.fromkeys(("vocabulary", "positions", "hidden", "feed_forward", "heads"), 2)
    config = EncoderConfig(**sizes, layers=12, activation="gelu", norm_epsilon=1e-12)
    paper, stable = (
        METHODS["yofo"](train_settings(recipe=name), config, [ASPECT])
        for name in ("paper", "stable")
    )
    assert (paper.encoder.frozen, paper.depths) == (8, range(8, 12))
    assert paper.targets == [[1]] + [[0.2]] * 3
    assert (stable.encoder.frozen, stable.depths, stable.targets) == (6, range(9, 10), [[0.2]])


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"recipe": "sentence", "pooling": "cls", "d": 2, "decay": "cliff"}, ["pooling", "d"]),
        ({"recipe": "sentence", "selector": "ltp", "mask": None}, ["selector"]),
        ({"method": "dr", "selector": "ltp", "recipe": "paper"}, ["selector", "recipe"]),
        ({"topics": 3, "reader": "transformer", "gate_position": 2.0}, ["topics", "reader"]),
    ],
)
def test_a_key_that_is_set_and_has_no_effect_is_named(given, named):
    params = resolve(flat_keys({"train": given}))
    assert [note.split()[0] for note in params.notes] == [f"train.{key}" for key in named]
    assert not set(named) & params.train.model_dump().keys()


@pytest.mark.parametrize(
    ("assignment", "written", "absent"),
    [
        ("train.recipe=stable", "decay", {"topics", "reader"}),
        ("train.recipe=sentence", "topics", {"d", "mask", "contiguity_weight", "reader"}),
        ("train.method=dr", "reader", {"recipe", "k", "topics", "head_learning_rate"}),
    ],
)
def test_only_the_keys_that_apply_are_written(assignment, written, absent):
    chosen = of_preset("demo", None, [assignment])
    keys = parse_yaml(render(chosen))["train"]
    assert {"method", written} <= keys.keys()
    assert not absent & keys.keys()
    assert chosen.notes == []  # the preset's own keys are not the user's


@pytest.mark.parametrize("preset", ["demo", "beer-small-aroma", "hotel-small-cleanliness"])
@pytest.mark.parametrize(
    "change", [*({"train.recipe": name} for name in RECIPES), {"train.method": "dr"}]
)
def test_an_edited_workspace_has_the_values_of_a_new_one(preset, change):
    edited = flat_keys(parse_yaml(render(of_preset(preset)))) | change
    assert resolve(edited).flat() == resolve({"preset": preset} | change).flat()


def test_a_run_bears_no_recipes_name_whose_defining_values_it_overrides():
    params = of_preset("demo", "sentence", ["train.frozen_layers=4"])
    assert (params.name, of_preset("demo", "sentence").name) == ("custom", "sentence")
    assert "train.frozen_layers is 4" in params.notes[0]


@pytest.mark.parametrize("method", ["word", "sentence", "auto"])
def test_a_method_that_is_named_alone_takes_its_recipe(method):
    by_method, by_recipe = (resolve({f"train.{key}": method}) for key in ("method", "recipe"))
    assert by_method.flat() == by_recipe.flat()
    assert by_method.name == method


def test_a_new_recipe_gets_the_method_that_it_names(monkeypatch):
    monkeypatch.setitem(RECIPES, "quick", Recipe(method="word", tuned={"k": 0}))
    settings = train_settings(recipe="quick")
    assert (settings.method, settings.k, settings.name) == ("word", 0, "quick")


def test_each_value_says_where_it_is_from():
    values = of_preset("movies", "paper", ["train.epochs=7"]).values
    keys = ("epochs", "long_texts", "mask", "workers")
    assert [values[f"train.{key}"].origin for key in keys] == [
        "set by you",
        "the preset movies: or most of a review goes unread",
        "the recipe paper",
        "the default",
    ]


def test_no_method_inherits_from_another():
    for first, second in permutations(METHODS.values(), 2):
        assert not issubclass(first, second)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_is_valid_and_survives_being_written(preset):
    chosen = of_preset(preset, None, ["train.learning_rate=3e-5"])
    params = resolve(flat_keys(parse_yaml(render(chosen))))
    assert params.flat() == chosen.flat()
    assert params.train.learning_rate == 3e-5
    assert params.prepare.aspect in source_of(params.prepare).aspects


def test_another_recipe_replaces_the_values_that_a_preset_chose_for_its_own():
    train = of_preset("demo", "word", ["train.epochs=2"]).train
    assert (train.frozen_layers, train.learning_rate, train.epochs) == (None, 1e-4, 2)


@pytest.mark.parametrize(
    ("layers", "d", "k", "frozen"), [(6, 1, 5, 3), (6, 2, 4, 3), (12, 1, 9, 8), (2, 1, 1, 0)]
)
def test_the_papers_recipe_fits_its_layers_to_the_encoder(layers, d, k, frozen):
    settings = train_settings(recipe="paper", d=d)
    assert (settings.gathering_layers(layers), settings.frozen_count(layers)) == (k, frozen)


@pytest.mark.parametrize(("layers", "delay"), [(6, 0.0), (12, 0.2)])
def test_the_papers_gates_wait_on_a_deep_encoder_unless_told_not_to(tmp_path, layers, delay):
    BertConfig(num_hidden_layers=layers).save_pretrained(tmp_path)
    chosen = of_preset("beer-small-aroma", "paper", [f"train.encoder={tmp_path}"])
    assert chosen.train.gate_delay == delay
    assert f"penalties start [{delay}; the recipe paper]" in render(chosen)
    assert train_settings(recipe="paper", encoder=str(tmp_path), gate_delay=0).gate_delay == 0
    mares = of_preset("paper-beer-aroma", None, [f"train.encoder={tmp_path}"]).train
    assert (mares.gate_delay, mares.upper_gate_bias, mares.epochs) == (0, 10, 5)


def test_demo_gives_the_papers_recipe_higher_rates_for_its_few_steps():
    of_demo, usual = of_preset("demo", "paper", []).train, train_settings(recipe="paper")
    assert of_demo.name == "paper"
    assert of_demo.learning_rate > usual.learning_rate
    assert of_demo.head_learning_rate > usual.head_learning_rate


@pytest.mark.parametrize("preset", ["hotel-small-cleanliness", "beer-small-palate"])
def test_on_harder_presets_the_papers_recipe_masks_more_layers_than_on_aroma(preset):
    hard, aroma = (of_preset(name, "paper", []).train for name in (preset, "beer-small-aroma"))
    assert hard.name == aroma.name == "paper"
    assert hard.gathering_layers(6) < aroma.gathering_layers(6)
    on_bert = of_preset(preset, "paper", ["train.encoder=google-bert/bert-base-uncased"])
    assert on_bert.train.gathering_layers(12) == 9


@pytest.mark.parametrize("given", [[], ["train.encoder=google-bert/bert-base-uncased"]])
def test_the_papers_recipe_reads_film_reviews_whole_on_any_encoder(given):
    train = of_preset("movies", "paper", given).train
    assert (train.name, train.long_texts) == ("paper", "windows")


def test_a_small_preset_takes_the_encoder_that_suits_its_recipe():
    usual, stable = (of_preset("beer-small-aroma", r, []).train for r in (None, "stable"))
    assert (usual.name, stable.name) == ("taught", "stable")
    assert "e5" in stable.encoder != usual.encoder
    hotel = of_preset("hotel-small-cleanliness", "stable", []).train
    assert (hotel.name, hotel.encoder, hotel.frozen_count(6)) == ("stable", usual.encoder, 5)


def test_the_checkouts_params_are_the_demo_preset():
    assert (CODE_ROOT / "params.yaml").read_text("utf-8") == render(of_preset("demo", None, []))


def test_every_key_is_explained_and_every_stage_lists_what_it_records():
    assert all(field.description for field in fields_by_key().values())
    stages = parse_yaml((CODE_ROOT / "dvc.yaml").read_text())["stages"]
    # DVC would refuse a single key that a recipe does not have, so those are in the fingerprint alone.
    sections = {name: {one for one in read if "." not in one} for name, read in SECTIONS.items()}
    assert {name: set(stages[name].get("params", ())) for name in SECTIONS} == sections


@pytest.mark.parametrize(
    ("settings", "nodes", "expected"),
    [
        ({"workers": 2}, [Node(5, 0)], Node(2, 0)),
        ({"workers": 1}, [Node(4, 0), Node(4, 0)], Node(4, 0)),
        ({"workers": 2}, [Node(8, 2), Node(64, 0)], Node(2, 1)),
        ({"workers": 4, "device": "cpu"}, [Node(8, 2)], Node(2, 0)),
        ({"workers": 3}, [Node(2, 0)], "room for 2, at one CPU each"),
        ({"workers": 3}, [Node(8, 2)], "room for 2, at one GPU each"),
        ({"device": "gpu"}, [Node(8, 0)], "there is no GPU"),
    ],
)
def test_workers_share_the_machines_or_are_refused(settings, nodes, expected):
    if isinstance(expected, Node):
        assert worker_needs("train", FitSettings(**settings), nodes) == expected
    else:
        with pytest.raises(UserError, match=expected):
            worker_needs("train", FitSettings(**settings), nodes)


@pytest.mark.parametrize(
    ("edited", "stale"),
    [
        ("yofo/report/page.html.j2", {"evaluate"}),
        ("yofo/training/step.py", {"teach", "train", "retrain", "full_text"}),
        ("yofo/data/files/workbook.py", {"prepare"}),
        ("pipeline/tracking/store.py", set()),
        ("pipeline/cli/init.py", set()),
    ],
)
def test_an_edit_invalidates_the_stages_that_import_it(tmp_path, edited, stale):
    for package in PACKAGES:
        shutil.copytree(CODE_ROOT / package, tmp_path / package)
    with Path(tmp_path, edited).open("a") as file:
        file.write("# edited\n")
    assert {s for s in SECTIONS if code_fingerprint(s, tmp_path) != code_fingerprint(s)} == stale


@pytest.mark.parametrize(
    ("recipe", "words", "width"),
    [("stable", 12, 3), ("stable", 60, 13), ("stable", 400, None), ("paper", 12, None)],
)
def test_smoothing_is_no_wider_than_a_rationale(recipe, words, width):
    fitted = train_settings(recipe=recipe).fitted_to(Task(["word " * words] * 5))
    assert fitted.get("gate_smoothing", [None])[0] == width


@pytest.mark.parametrize(("words", "how"), [(150, None), (700, "windows")])
def test_the_papers_recipe_reads_texts_whole_where_it_would_cut_most_of_them(words, how):
    fitted = train_settings(recipe="paper").fitted_to(Task(["word " * words] * 4 + ["word " * 900]))
    assert fitted.get("long_texts", [None])[0] == how
