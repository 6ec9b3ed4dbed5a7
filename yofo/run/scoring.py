"""A labelled file as the test split of a saved model."""

from collections import Counter

from yofo.data.corpus import Row
from yofo.data.files.sheet import listed
from yofo.data.ledger import Ledger
from yofo.data.seen import CORRECTED, LEARNT, TAUGHT, short_key, unpacked_keys
from yofo.data.tables import Splits, prepared_record, prepared_schema, table_of
from yofo.errors import UserError
from yofo.saving.folder import Model


def as_test_split(model: Model, name: str, read: list[Row]) -> Splits:
    """`name` is that of the file which the rows are from."""
    aspect, target, ledger = model.method.aspects[0], model.method.label_targets[0], Ledger()
    rows = ledger.sift(read, lambda row: "" if row.label else row.no_label.removeprefix("test: "))
    for keys, reason in (
        (model.record.marked_keys, CORRECTED),
        (model.record.learnt_keys, LEARNT),
        (model.record.taught_keys, TAUGHT),
    ):
        known = unpacked_keys(keys)
        rows = ledger.note(reason, rows, [row for row in rows if short_key(row.text) not in known])
    if not rows:
        fix = "Score it on other texts, or train it again with this file as --test."
        raise UserError(f"The model has learnt from every row of {name}. {fix}")
    counts, warnings = Counter(label for row in rows for label in target.names(row.label)), []
    if not model.record.knows_its_texts:
        warnings.append(
            "The file MODEL.hashes.json is not beside the model's folder, so its training texts cannot be left "
            "out. Any of them in this file flatter it."
        )
    if new := Counter({label: n for label, n in counts.items() if label not in aspect.classes}):
        warnings.append(
            f"The model lacks the class {listed(new)}, so {new.total()} labels count as errors. "
            "Train it anew, or add --map VALUE=CLASS."
        )
    records = (prepared_record(row, True) | {"raw": None, "labels": None} for row in rows)
    summary = {"description": name, "aspect": aspect.name, "rows_read": len(read)}
    summary |= {"splits": {"scored": {"rows": len(rows), "classes": counts}}} | ledger.summary()
    return Splits(
        {"test": table_of(records, prepared_schema([aspect.name]), aspect)}, summary, warnings
    )
