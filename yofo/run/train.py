"""From the splits to a model."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

from yofo.data.files.sheet import listed
from yofo.data.seen import packed_keys
from yofo.data.tables import RATIONALE_SCHEMA, Splits, Table, as_read, rationale_record, table_of
from yofo.devices import choose_device
from yofo.encoder.hub import unused_parts
from yofo.encoder.pretrained import load_tokenizer
from yofo.errors import UserError, log
from yofo.methods.dataset import Dataset, aspects_to_learn
from yofo.methods.settings import FitSettings
from yofo.rationalizer import Rationalizer
from yofo.run.params import Params
from yofo.run.questions import harmless_class, options_of, statement_about
from yofo.run.resolve import resolve
from yofo.run.task import suitable_recipes, task_of
from yofo.run.teach import teach, teaching_answers
from yofo.run.teacher_scores import disputed
from yofo.runtime.ignored import Ignored
from yofo.saving.folder import Model
from yofo.targets import Score
from yofo.targets.decision import require_known_classes
from yofo.training.fit import Compute, in_this_process
from yofo.training.job import Curves
from yofo.training.learn import learn
from yofo.training.material import Material
from yofo.training.teachers import TEACHERS, ZERO_SHOT
from yofo.training.teachers.sentences import CHAIN

_LETTERS_A_PIECE = 7


class Trained(NamedTuple):
    model: Model
    curves: Curves
    # The rationales of the held-out rows, dev's first. It has no rows where the model itself can give them.
    held_out: Table


def train(
    splits: Splits, params: Params, compute: Compute | None = None, with_curve: bool = False
) -> Trained:
    """`compute` says where the jobs run, which by default is in this process."""
    if compute is None:
        with in_this_process(choose_device(params.device), progress=True) as here:
            return train(splits, params, here, with_curve)
    params, rows = resolve(params.given, task := task_of(splits)), splits.labelled
    require_known_classes(params.train.decision, params.train.background, rows.aspect)
    recipes, reason = suitable_recipes(params, task)
    aspects = aspects_to_learn(
        rows if params.prepare.cross_validate else splits.tables["train"], params.train
    )
    for settings in recipes:
        settings.check(len(aspects))
    with_answers = teach(splits, params, progress=compute.progress)
    ignored, asked = params.train.ignored, with_answers.answers
    read = with_answers.ignoring(ignored)
    teacher, answers = teaching_answers(read.answers)
    options = options_of(splits, params.prepare)
    is_plain = not task.has_query and rows.aspect.kind != Score.kind
    material = Material(
        _as_read(Dataset.of_table(rows, aspects), ignored),
        splits.folds,
        params.prepare.cross_validate,
        splits.summary.get("class_examples", {}) if is_plain else {},
        read.unlabelled,
        read.spare.column("text") if read.spare else (),
        splits.all_folds[len(splits.folds) :],
        # The benchmarks are public, and their published figures rest on every word.
        _word_test(params.train.encoder) if params.prepare.file else None,
        teacher,
        answers,
        params.train.encoder,
        statement_about(options) if is_plain else "",
        harmless_class(options, params.train.background),
        has_mentions=is_plain and bool(params.prepare.file),
    )
    model, curves, by_folds = learn(material, recipes, params.seed, compute, with_curve)
    record, summary = model.record, splits.summary
    record.choices[:0] = [f"auto chose {recipes[0].recipe}: {reason}."] * bool(reason)
    record.warnings += with_answers.warnings[len(splits.warnings) :]
    record.choices += _about_encoder(model.method.settings)
    record.data, record.text_columns = summary["description"], summary.get("text_columns", [])
    record.query_column = summary.get("query_column", "")
    record.label_map = summary.get("label_map", {})
    texts, marks = rows.column("text"), rows.column("marked")
    record.learnt_keys = packed_keys(texts)
    record.marked_keys = packed_keys(t for t, m in zip(texts, marks, strict=True) if m is not None)
    if CHAIN in record.teachers:
        taught = {*material.unlabelled, *material.spare}
    else:
        taught = {text for name in record.teachers for text in TEACHERS[name].texts(material)}
        taught &= {*material.unlabelled}
    given = [*splits.unlabelled, *(splits.spare.column("text") if splits.spare else ())]
    taught = {text for text in given if as_read(text, ignored) in taught}
    record.taught_keys, record.unlabelled = packed_keys(taught), len(taught)
    if asked and ZERO_SHOT in record.teachers:
        record.zero_shot = teacher
        record.disputed_keys = packed_keys(disputed(Rationalizer(model), asked, splits.unlabelled))
    held_out = splits.held_out(record.folds if by_folds else 0)
    records = map(
        rationale_record,
        held_out.column("id"),
        held_out.column("label"),
        map(ignored.restored, held_out.column("text"), by_folds or ()),
        repeat(rows.aspect),
    )
    return Trained(model, curves, table_of(records, RATIONALE_SCHEMA, rows.aspect))


def _as_read(rows: Dataset, ignored: Ignored) -> Dataset:
    if not ignored.words:
        return rows
    alone = (Ignored([word]) for word in ignored.words)
    unseen = [
        one.words[0] for one in alone if all(one.without(text) == text for text in rows.texts)
    ]
    if unseen and rows.texts:
        log.warning(
            "Note: No labelled text has %s, which is to be ignored. Is it spelt right?",
            listed(unseen),
        )
    owners = [ignored.owners(text) for text in rows.texts] if rows.marks else []
    marks = [
        None if flags is None or not len(left) else flags[left]
        for flags, left in zip(rows.marks, owners, strict=True)
    ]
    return replace(rows, texts=[as_read(text, ignored) for text in rows.texts], marks=marks)


def _about_encoder(settings: FitSettings) -> list[str]:
    with suppress(UserError):  # without a connection, the files that would tell may be out of reach
        if settings.weights_source == settings.encoder and (
            unused := unused_parts(settings.encoder)
        ):
            return [
                f"The encoder's {' and '.join(unused)} cannot be split among words, so only its layers are used."
            ]
    return []


def _word_test(encoder: str) -> Callable[[str], bool]:
    """Whether the encoder knows a word whole, or a long one by a few parts."""
    (tokenizer := load_tokenizer(encoder)).no_padding()

    def is_common(word: str) -> bool:
        spellings = tokenizer.encode_batch(
            [f" {word}", f" {word.title()}"], add_special_tokens=False
        )
        return min(map(len, spellings)) <= 1 + len(word) // _LETTERS_A_PIECE

    return is_common
