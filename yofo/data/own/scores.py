"""A label column that holds numbers, which are predicted as numbers."""

from collections import Counter
from collections.abc import Collection

from yofo.data.files.sheet import listed
from yofo.data.own.labels import BLANK, THOUSANDS, UNWANTED, Label, Labeller, Mapping, value_key
from yofo.data.own.ratings import parse
from yofo.errors import UserError
from yofo.settings import LabelSettings
from yofo.targets.score import as_label

NO_NUMBER = "score is not a number"
_MOST_OTHERS = 0.2  # of the values, which may be no number


class ScoreLabeller(Labeller):
    """The map may leave a value out, or give a number for it."""

    def key(self, written: str) -> str:
        return value_key(written, by_number=True)

    def __call__(self, written: str) -> Label:
        if (key := self.key(written)) in self.values:
            if not (number := self.values[key]):
                return Label(None, reason=UNWANTED)
            key = self.key(number)
        if (score := parse(key)[0]) is None:
            return Label(None, reason=BLANK if key in self._blanks else NO_NUMBER)
        return Label(as_label(score), score)


def labeller_for(
    label: LabelSettings, mapping: Mapping, counts: Counter[str], named: Collection[str] = ()
) -> Labeller:
    return (ScoreLabeller if label.score else Labeller)(mapping, counts, named)


def require_numbers(column: str, counts: Counter[str], labeller: Labeller) -> None:
    if labeller.ranges:
        raise UserError(
            "A range cuts scores into classes. Leave out either it or --label-kind score."
        )
    labels = {value: labeller(value) for value in counts}
    numbers = [value for value, label in labels.items() if label.name]
    others = Counter(
        {value: counts[value] for value, label in labels.items() if label.reason == NO_NUMBER}
    )
    if others.total() > _MOST_OTHERS * counts.total():
        raise UserError(
            f"{column!r} is read as a score, and has {listed(others, 5)}. Write plain numbers, or give each "
            f"value one, as in --map {f'{next(iter(others))}=1'!r}."
        )
    units = {parse(labeller.key(value))[1] for value in numbers} - {""}
    if len(units) > 1 or any(map(THOUSANDS.fullmatch, numbers)):
        fault = "scores on unlike scales" if len(units) > 1 else "commas for decimals or thousands"
        raise UserError(f"{column!r} has {fault}. Write its values as plain numbers.")
