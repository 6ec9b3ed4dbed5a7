"""From the splits to a zero-shot model's answers for some of their texts."""

from typing import Any

import numpy as np

from yofo.data.files.sheet import listed
from yofo.data.folds import FEW_A_CLASS
from yofo.data.tables import ANSWER_SCHEMA, Splits, Table, as_read, table_of
from yofo.devices import choose_device
from yofo.encoder.hub import UnavailableModel
from yofo.encoder.language import are_english
from yofo.encoder.pretrained import load_pretrained
from yofo.errors import UserError
from yofo.evaluation.classifiers import embedder
from yofo.run.negations import are_opposites, negated_words
from yofo.run.params import Params
from yofo.run.questions import (
    Embed,
    by_hash,
    options_of,
    short_lists,
    unclear_classes,
    well_spread,
)
from yofo.run.resolve import resolve
from yofo.run.task import task_of
from yofo.runtime.text.query import query_of
from yofo.runtime.weights import Floats
from yofo.training.fit import in_this_process
from yofo.training.selection import LEAST_TO_JUDGE
from yofo.zero_shot.model import Question, Runner, ZeroShotModel, run_on
from yofo.zero_shot.names import ENGLISH_TEACHER, MULTILINGUAL_TEACHER, kind_of
from yofo.zero_shot.store import answers_to

# The default teacher's cost grows with the classes. More are topics as a rule, which names match well.
_MOST_CLASSES = 8
_PASSES, _TEXTS = 1000, (300, 800)  # its budget of passes, and the least and most texts for that
_OPPOSITES = (2, 3)  # so few statements may be opposites, between which a negation moves a text
_MOST_LABELLED = 200  # texts of train and dev, and as many of test, by which it is judged
# With too few labels to judge by, one answer in so many is set aside to measure agreement.
_SET_ASIDE = 8
_UNLISTED = -8.0  # the logit of a class that a text was not asked about


def teach(
    splits: Splits,
    params: Params,
    model: ZeroShotModel | None = None,
    run: Runner | None = None,
    progress: bool = True,
) -> Splits:
    """The splits with their answers. `model` stands in for the one that the settings name."""
    if splits.answers is not None:
        return splits
    without = splits._replace(answers=table_of([], ANSWER_SCHEMA, splits.tables["train"].aspect))
    if not (model := model or _model(splits, params)):
        return without
    if not splits.unlabelled:
        warning = f"The teacher {model.name} has no unlabelled text to label. Give some with --unlabelled."
        return without._replace(warnings=[*splits.warnings, warning])
    encoder = load_pretrained(resolve(params.given, task_of(splits)).train.encoder)
    try:
        with in_this_process(choose_device(params.device)) as compute:
            embed, run = embedder(encoder, compute), run or run_on(compute.device)
            return _with_answers(splits, params, model, run, embed, progress)
    except UnavailableModel:
        if params.train.teacher_name:
            raise
        # Nobody asked for the default teacher, so a machine that cannot fetch it can still train.
        warning = (
            "It learns without a teacher, since the default one could not be fetched. Once there is "
            f"a connection, give --teacher {model.name}. To do without one, give --teacher off."
        )
        return without._replace(warnings=[*splits.warnings, warning])


def teacher_name(splits: Splits, params: Params) -> str | None:
    """The zero-shot model that the user has named, or the default one where that is worth its time."""
    if not (name := params.train.teacher_name):
        return _default_teacher(splits, params)
    if (kind := kind_of(name)) in ("off", "encoder"):
        return None
    if kind == "function":
        raise UserError(
            "A function can teach only in Python. Give it to RationaleClassifier(teacher=…)."
        )
    if unclear := unclear_classes(options_of(splits, params.prepare)):
        raise UserError(
            f"The name of the class {listed(unclear)} does not tell a teacher what it is. "
            "Describe it, as in --class 'NAME=what its texts are about'."
        )
    return name


def _model(splits: Splits, params: Params) -> ZeroShotModel | None:
    if not (name := teacher_name(splits, params)):
        return None
    kind, precision = kind_of(name) if params.train.teacher_name else "nli", params.train.precision
    # These imports are late, since most runs have no teacher, and transformers takes seconds.
    if kind == "server":
        from yofo.zero_shot.server import Server

        return Server(name)
    from yofo.zero_shot.decision import Decision
    from yofo.zero_shot.nli import Nli

    return (Nli if kind == "nli" else Decision)(name, precision)


def _default_teacher(splits: Splits, params: Params) -> str | None:
    classes = len(splits.tables["train"].aspect.classes)
    if (
        not splits.unlabelled
        or query_of(splits.unlabelled[0]) is not None
        or classes > _MOST_CLASSES
        or unclear_classes(options_of(splits, params.prepare))
    ):
        return None
    if len(splits.labelled) > FEW_A_CLASS * classes:
        return None
    return ENGLISH_TEACHER if are_english(splits.unlabelled) else MULTILINGUAL_TEACHER


def _with_answers(
    splits: Splits, params: Params, model: ZeroShotModel, run: Runner, embed: Embed, progress: bool
) -> Splits:
    aspect, options = splits.tables["train"].aspect, options_of(splits, params.prepare)
    ignored = params.train.ignored

    def ask(texts: list[str]) -> list[dict[str, Any]]:
        lists = short_lists(texts, options, model.most_options, embed)
        questions = [
            Question(
                as_read(text, ignored),
                tuple(options[n] for n in numbers),
                aspect.link.independent,
            )
            for text, numbers in zip(texts, lists, strict=True)
        ]
        records = []
        answers = answers_to(questions, model, run, progress)
        for text, numbers, (logits, seconds) in zip(texts, lists, answers, strict=True):
            whole = np.full(len(options), min(*logits, _UNLISTED))
            whole[numbers] = logits
            records.append(
                {"text": text, "teacher": model.name, "logits": whole.tolist(), "seconds": seconds}
            )
        return records

    labelled, tested = splits.labelled.column("text"), splits.tables["test"].having("label")
    texts, passes = [*labelled, *splits.unlabelled], model.passes(options)
    count = dict(params.train)["teacher_texts"] or int(np.clip(_PASSES / passes, *_TEXTS))
    # Labelling a text does not change this choice, so the next run finds its answers stored.
    chosen = well_spread(texts, count, embed)
    judged = [by_hash(some)[:_MOST_LABELLED] for some in (labelled, tested.column("text"))]
    teaches = dict.fromkeys([*chosen, *judged[0]], True) | dict.fromkeys(judged[1], False)
    if max(map(len, judged)) < LEAST_TO_JUDGE:
        teaches |= dict.fromkeys({*chosen[_SET_ASIDE - 1 :: _SET_ASIDE]} - {*labelled}, False)
    records = [one | {"teaches": teaches[one["text"]]} for one in ask([*teaches])]
    # Only an NLI model makes several passes, so no server or function gets a text that the user lacks.
    if passes in _OPPOSITES and not aspect.link.independent and are_english(texts):
        logits = np.array([one["logits"] for one in records[: len(chosen)]])
        phrases = negated_words([*map(ignored.without, texts)], chosen, logits, embed)
        negated = ask(sorted(phrases.keys() - {*texts, *teaches}))
        if are_opposites(phrases, {one["text"]: one["logits"] for one in negated}):
            records += [one | {"teaches": True} for one in negated]
    return splits._replace(answers=table_of(records, ANSWER_SCHEMA, aspect))


def teaching_answers(answers: Table | None) -> tuple[str, dict[str, Floats]]:
    """The teacher's name, and by text the logits that training may use."""
    if not answers:
        return "", {}
    columns = zip(*map(answers.column, ("text", "logits", "teaches")), strict=True)
    by_text = {text: np.array(logits, np.float32) for text, logits, teaches in columns if teaches}
    return answers.column("teacher")[0], by_text
