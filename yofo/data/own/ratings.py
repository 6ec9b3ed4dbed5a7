"""Numbers as people write ratings, and the scale that a column of them is on."""

import re
from collections import Counter

Scale = tuple[float, float]

DECIMAL = r"[-+]?(?:\d{1,30}(?:[.,]\d+)?|[.,]\d+)(?:e[-+]?\d{1,2})?"
_TOP, _UNIT = r"(?:/|of|out of)\s*(\d+)(?:[.,]0)?", r"%|\*|★|stars?|points?|bubbles?"
_RATING = re.compile(rf"({DECIMAL})\s*(?:{_TOP})?\s*({_UNIT})?")
_WORDED = re.compile(r"(-?\d{1,3}) ?[-–:=(] ?[^\W\d].*")  # a scale's end, as in "0 - Never"  # noqa: RUF001
# 0 to 5 is missing on purpose: its 0 is as often "not rated" as the lowest rating.
_USUAL: list[Scale] = [(-1, 1), (-2, 2), (-3, 3), (-5, 5), (0.5, 5), (0, 1), (0, 2), (0, 3), (0, 4)]
_USUAL += [(1, 3), (1, 4), (1, 5), (1, 6), (1, 7), (1, 10), (0, 10), (0, 100)]
_COMMON: list[Scale] = [(0, 1), (-1, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100)]


def parse(written: str) -> tuple[float | None, str]:
    """The number and its unit. The unit of 7/10 is "10", and that of 80% is "100"."""
    written = written.replace("\ufe0f", "").replace("\u2212", "-")
    if stars := re.fullmatch("([★⭐]+)☆*", written):
        return len(stars[1]), "stars"
    if worded := _WORDED.fullmatch(written):
        return float(worded[1]), ""
    if not (rating := _RATING.fullmatch(written)):
        return None, ""
    unit = {None: "", "%": "100", "point": "points", "points": "points"}.get(rating[3], "stars")
    return float(rating[1].replace(",", ".")), rating[2] or unit


def numbers(values: Counter[str]) -> Counter[float]:
    parsed = {value: parse(value)[0] for value in values}
    return Counter(n for n in map(parsed.get, values.elements()) if n is not None)


def without_codes(ratings: Counter[float], low: float, high: float) -> list[float]:
    """In order, and without the codes for no answer: -1, and a few far values such as 99."""
    far = {rating for rating in ratings if not low - high <= rating <= 2 * high}
    codes = far if sum(map(ratings.__getitem__, far)) <= ratings.total() / 20 else set()
    return sorted(ratings.keys() - codes - ({-1} if low >= 0 and high >= 4 else set()))


def plain_scale(ratings: Counter[float], unit: str = "") -> Scale | None:
    """The scale that the unit gives, or else the usual one whose two ends the ratings reach."""
    kept = without_codes(ratings, 1, top := int(unit) if unit.isdigit() else 5)
    if kept and (unit.isdigit() or (unit == "stars" and 1 <= kept[0] <= kept[-1] <= 5)):
        return min(kept[0], 1 if 1 < top <= 10 else 0), top
    for low, high in _USUAL:
        kept, near = without_codes(ratings, low, high), (high - low) / 10
        reaches = kept[2:] and 0 <= kept[0] - low < near and 0 <= high - kept[-1] < near
        # One value must not be all that reaches up, as a code of 99 would among stars.
        if reaches and kept[-2] >= low + 2 * near:
            return low, high
    return None


def likely_scale(ratings: Counter[float]) -> Scale:
    """For ratings that fill no scale: a common one that holds them, or else their own range."""
    for low, high in _COMMON:
        kept = without_codes(ratings, low, high)
        if kept and low <= kept[0] and (low + high) / 2 < kept[-1] <= high:
            return low, high
    return min(ratings), max(ratings)


def polar_ranges(low: float, high: float) -> dict[str, str | None]:
    """The middle fifth of the scale is neutral."""
    lower, upper = (round(low + share * (high - low), 9) for share in (0.4, 0.6))
    return {f"{low:.12g}..{lower:.12g}": "negative", f"{upper:.12g}..{high:.12g}": "positive"}


def net_promoter_ranges() -> dict[str, str | None]:
    return {"0..6": "detractor", "7..8": "passive", "9..10": "promoter"}


def are_counts(values: Counter[float]) -> bool:
    """Counts thin out towards the top: the least is common, and the largest are rare and far apart."""
    if values[min(values)] < 10:
        return False
    upper = sorted(values)[len(values) // 2 :]
    is_thin = 2 * sum(values[number] == 1 for number in upper) > len(upper) > 2
    return is_thin and upper[-1] - upper[0] > 2 * len(upper)
