"""Working out a label column's map, and checking that the column still fits it."""

import re
from collections import Counter

from yofo.data.files.sheet import fold, listed
from yofo.data.own import ratings as scales
from yofo.data.own.labels import BLANKS, RANGE, THOUSANDS, Kind, Labeller, Mapping, value_key
from yofo.data.own.scores import require_numbers
from yofo.data.own.sets import BETWEEN_LABELS, member_counts
from yofo.errors import UserError
from yofo.settings import LabelSettings

MOST_CLASSES = 1000
_MOST_STEPS = 21  # of a scale such as stars, or 0 to 10 in halves

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), "true")
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0"), "false")
_RATING_NAME = re.compile(r"\b(ratings?|stars?|scores?|nps|csat|satisfaction|sentiment)\b")
_NPS_NAME = re.compile(r"\b(nps|net promoter|likel(y|ihood)\b.*\brecommend)\b")
_COUNT_NAME = re.compile(r"\b(counts?|likes|upvotes|total|num|number of)\b")
_CLASS_NAME = re.compile(r"\b(class|category|topic|intent|type|code|id|queue|priority)(e?s)?\b")
_REGION = re.compile("(?!NA|NO|OK)[A-Z]{2}|APAC|EMEA|LATAM")
IN_PARAMS = "In a workspace, edit the column's map in prepare.labels."


def infer_mapping(
    column: str, counts: Counter[str], kind: Kind | None, changes: Mapping, main: bool = True
) -> Mapping:
    """`counts` are of the values as written. `kind` and `changes` are the user's flags."""
    if any(map(RANGE.fullmatch, changes)):
        return changes
    values, named = _by_key(counts), set(map(value_key, changes))
    if not (main and kind == "classes") and (scale := _scale(column, values, named, kind, main)):
        is_nps = scale[1] == 10 and _NPS_NAME.search(_as_words(column))
        return (scales.net_promoter_ranges() if is_nps else scales.polar_ranges(*scale)) | changes
    if not kind:
        _require_no_counts(column, values)
    verbatim = [*_label_sets(counts) * (kind == "classes"), *_padded_codes(counts), *_signs(counts)]
    mapping: Mapping = {value: value for value in verbatim}
    if len(values) > 2 and values.keys() <= _TRUTHS.keys():
        mapping |= {value: _TRUTHS[value] for value in values}
    elif "NA" in counts and any(map(_REGION.fullmatch, counts)) and "".join(counts).isupper():
        mapping["NA"] = "NA"
    return {key: to for key, to in mapping.items() if value_key(key) not in named} | changes


def _padded_codes(counts: Counter[str]) -> list[str]:
    """All the codes, if their trailing zeros tell some apart, as in 1.1 and 1.10."""
    codes = [value for value in counts if re.fullmatch(r"\d+(\.\d+)?", value)]
    numbers = [float(code) for code in codes if "." in code]
    return sorted(codes) if len(set(numbers)) < len(numbers) else []


def _signs(counts: Counter[str]) -> list[str]:
    """A dash is no label, unless a plus stands beside it."""
    has_plus = any(set(value) == {"+"} for value in counts)
    return [value for value in counts if has_plus and re.fullmatch("[-–]+", value)]  # noqa: RUF001


def _require_no_counts(column: str, values: Counter[str]) -> None:
    name, numbers = _as_words(column), scales.numbers(values)
    if len(numbers) < 3 or numbers.total() < values.total() or _CLASS_NAME.search(name):
        return
    if _COUNT_NAME.search(name) or (name != "label" and scales.are_counts(numbers)):
        low, high = min(numbers), max(numbers)
        raise UserError(
            f"{column!r} seems to hold counts, from {low:g} to {high:g}, and not classes. Name another "
            f"column with --label, or cut it into classes, as in --map {low:g}..{low:g}=low --map "
            f"{sorted(numbers)[1]:g}..{high:g}=high. For a class a value, add --label-kind classes, and to "
            "predict the number, --label-kind score."
        )


def value_counts(label: LabelSettings, cells: Counter[str]) -> Counter[str]:
    """From the counts of a column's cells, those of the values that its map applies to."""
    return member_counts(cells) if label.multi else cells


def mapping_of(label: LabelSettings, counts: Counter[str]) -> Mapping:
    """The column's map or, if it has none, the one that its values suggest. Sets hold no ratings."""
    if label.map is not None or label.score:
        return label.map or {}
    return infer_mapping(label.column, counts, "classes" if label.multi else None, {})


def holds_scores(column: str, counts: Counter[str], kind: Kind | None, changes: Mapping) -> bool:
    """Whether it has many different numbers that are neither the codes of classes nor counts."""
    if kind or any(changes.values()):
        return kind == "score"
    values, (name, units, _) = _by_key(counts), _name_and_units(column, _by_key(counts))
    numbers = scales.numbers(values)
    is_coded = _CLASS_NAME.search(name) or _COUNT_NAME.search(name) or _padded_codes(counts)
    if is_coded or len(numbers) <= _MOST_STEPS or numbers.total() < 0.8 * values.total():
        return False
    if name in ("label", "labels") and _label_sets(values):  # 2,9 may be two labels
        return False
    if units or _RATING_NAME.search(name) or any(number % 1 for number in numbers):
        return True
    # Whole numbers may be classes, but then most of them occur often.
    return len(numbers) > numbers.total() / 3 and name != "label" and not scales.are_counts(numbers)


def holds_sets(column: str, counts: Counter[str], kind: Kind | None, changes: Mapping) -> bool:
    if kind or any(map(RANGE.fullmatch, changes)):
        return kind == "sets"
    named = set(map(value_key, changes))
    sets = [value for value in _label_sets(counts) if value_key(value) not in named]
    return bool(sets) and not _scale(column, _by_key(counts), named, kind, main=True)


def require_parted(column: str, labels: Counter[str], changes: Mapping, kind: Kind | None) -> None:
    """Stops where the user says that there are sets, and an unknown separator joins their labels."""
    for label in labels.keys() - changes.keys() if kind == "sets" else ():
        ways = re.split(r" ?[^\w ]+ ?", label), label.split()
        if any(parts[1:] and labels.keys() >= set(parts) for parts in ways):
            raise UserError(
                f"In {column!r}, {label!r} seems to join several labels. Put one of , ; | # + "
                f"between them, or add --map {f'{label}={label}'!r} if it is one label."
            )


def require_combined(column: str, cells: Counter[str], labels: Counter[str]) -> None:
    """Stops where commas may as well stand within the names of classes.

    Sets combine their labels freely, so there are more different sets than labels.
    """
    phrases = [cell for cell in _label_sets(cells) if ", " in cell and not cell.startswith("[")]
    is_prose = any(re.match("(or|and|&) ", label) for label in labels)
    if phrases and (is_prose or len(_by_key(cells)) < len(labels)):
        raise UserError(
            f"In {column!r}, {phrases[0]!r} may be one class or several labels. Add --label-kind "
            "classes for a class a value, or --label-kind sets to part the values at their commas."
        )


def _scale(
    column: str, values: Counter[str], named: set[str], kind: Kind | None, main: bool
) -> scales.Scale | None:
    """None for classes. The `named` values are those that the user has mapped."""
    ratings, forced = scales.numbers(values), main and kind == "ratings"
    rest = scales.numbers(Counter({value: n for value, n in values.items() if value not in named}))
    name, units, unit = _name_and_units(column, values)
    if forced and len(ratings) < 2:
        raise UserError(f"{column!r} has no two numbers to make a scale of. Take it as classes.")
    if not forced and (ratings.total() < 0.8 * values.total() or len(ratings) < 3 - bool(units)):
        return None
    tops, codes = sorted(filter(str.isdigit, units)), bool(_CLASS_NAME.search(name))
    says_rating = _RATING_NAME.search(name) or _NPS_NAME.search(name)
    rated = forced or (says_rating and not codes) or (units and not tops[1:])
    if rated and (tops[1:] or any(map(THOUSANDS.fullmatch, values))):
        fault = "ratings on unlike scales" if tops[1:] else "commas for decimals or thousands"
        raise UserError(f"{column!r} has {fault}. Write its values as plain numbers.")
    plain = scales.plain_scale(ratings, unit) or scales.plain_scale(rest, unit)
    low, high = plain or scales.likely_scale(ratings)
    # Decimals may be ratings under any name, unless 1.1 and 1.10 both occur, or 2,9 is a set.
    codes = codes or len(ratings) < sum(bool(re.fullmatch(r"[\d.]+", value)) for value in values)
    codes = codes or ((not plain or name in ("label", "labels")) and bool(_label_sets(values)))
    decimals = any(rating % 1 for rating in rest) and (plain or len(rest) > 20) and not codes
    unclear = len(rest) > 2 and (rated or decimals)
    if forced or (plain and rated) or (kind == "ratings" and (unclear or (plain and not codes))):
        return low, high
    if unclear and not kind:
        raise UserError(
            f"It is not plain whether {column!r} holds ratings, or on which scale: it has "
            f"{listed(values)}. Add --label-kind classes for a class a value, or --label-kind "
            f"ratings for a scale of {low:g} to {high:g}. --map 0= leaves out a code for no "
            "rating, and --map 1..2=bad --map 4..5=good gives another scale."
        )
    return None


def require_fit(label: LabelSettings, counts: Counter[str], labeller: Labeller, main: bool) -> None:
    """Stops where values that the map does not name would be lost, or learnt wrongly."""
    if label.score:
        require_numbers(label.column, counts, labeller)
    if label.multi or label.score:
        return
    column = label.column
    free = Counter({v: n for v, n in counts.items() if labeller.key(v) not in labeller.values})
    values = _by_key(free)
    worded = any(value not in _TRUTHS and scales.parse(value)[0] is None for value in values)
    if labeller.ranges:
        _require_scale(column, values, labeller)
    elif sets := [value for value in _label_sets(counts) if value in free]:
        raise UserError(
            f"{column!r} holds sets of labels, such as {sets[0]!r}, and is read as one label a text. "
            "Make it the only label with --label, or add --label-kind classes for a class a "
            "combination. In a workspace, add multi: true to the column in prepare.labels."
        )
    elif len(values) > MOST_CLASSES:
        fix = "Name another column with --label or, for numbers, add --label-kind ratings or score."
        raise UserError(f"{column!r} has over {MOST_CLASSES:,} classes, the limit. {fix}")
    elif main and worded and free["NA"] > counts.total() / 10:
        fix = f"Add --map NA=NA for a class, or --map NA= to leave its rows out. {IN_PARAMS}"
        raise UserError(f"In {column!r}, NA may be a class or no label. {fix}")


def _require_scale(column: str, values: Counter[str], labeller: Labeller) -> None:
    low, high, ratings = labeller.ranges[0][0], labeller.ranges[-1][1], scales.numbers(values)
    rated = scales.without_codes(ratings, low, high)
    top = (scales.plain_scale(ratings, _name_and_units(column, values)[2]) or (low, high))[1]
    # Ratings that fill a much shorter scale are on that one, unless the user chose the ranges.
    chosen = not scales.polar_ranges(low, high).items() <= labeller.map.items()
    if rated and (rated[0] < low or rated[-1] > high or not (chosen or 0.75 * high <= top <= high)):
        raise UserError(
            f"The scale of {column!r} has changed, or is not its map's: the ratings run from "
            f"{rated[0]:g} to {rated[-1]:g}, and the map from {low:g} to {high:g}. Map every value, "
            f"as in {scales.polar_ranges(rated[0], rated[-1])}. {IN_PARAMS}"
        )


def _as_words(column: str) -> str:
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|\d", " ", column))


def _name_and_units(column: str, values: Counter[str]) -> tuple[str, set[str], str]:
    """The name as words, the units that the values have, and the one that may give the scale."""
    name = _as_words(column)
    units = {scales.parse(value)[1] for value in values} - {""}
    return name, units, min(units, default="stars" if re.search(r"\bstars?\b", name) else "")


def _by_key(counts: Counter[str]) -> Counter[str]:
    keys = {value: value_key(value) for value in counts}
    return Counter(keys[value] for value in counts.elements() if keys[value] not in BLANKS)


def _label_sets(counts: Counter[str]) -> list[str]:
    """The values that join labels which other values have too. "Food, drink" alone is a class."""
    keys = {value: value_key(value) for value in counts}
    parts = {key: {*BETWEEN_LABELS.split(key)} - {""} for key in keys.values()}
    seen = Counter(part for of_value in parts.values() for part in of_value)
    joined = [v for v in counts if sum(seen[part] > 1 for part in parts[keys[v]]) > 1]
    return [value for value in counts if value.startswith('["')] or joined
