"""Correlation between aspects, Lei, Barzilay and Jaakkola's way of lowering it, and its reverse."""

import numpy as np
from numpy.typing import NDArray

from yofo.data.corpus import Row
from yofo.errors import UserError

_FEWEST_ROWS = 20

Matrix = dict[str, dict[str, float | None]]


def correlation_matrix(rows: list[Row]) -> Matrix:
    """Pearson's r for each pair, over the rows that have both ratings. None where it is undefined."""
    import pandas as pd  # it is slow to import, and reading a file does not need it

    matrix = pd.DataFrame([row.raw for row in rows], dtype=float).corr().round(4)
    return matrix.astype(object).where(matrix.notna(), None).to_dict()


def resample(rows: list[Row], aspect: str, target: float, upwards: bool) -> list[Row]:
    """As many rows as leave the aspect's mean correlation with the others at `target` or beyond.

    Downwards they are those whose rating is furthest from what the other ratings predict, and upwards
    those where it is nearest, in standard units. No rating may be blank.
    """
    if len(rows) >= _FEWEST_ROWS:
        aspects = list(rows[0].raw)
        ratings = np.array([[row.raw[name] for name in aspects] for row in rows], dtype=float)
        rating = ratings[:, aspects.index(aspect)]
        others = np.delete(ratings, aspects.index(aspect), axis=1)
        inputs = np.column_stack([others, np.ones(len(rows))])
        predicted = inputs @ np.linalg.lstsq(inputs, rating, rcond=None)[0]
        # A weak regression predicts the mean, so small residuals would keep only neutral ratings.
        gaps = (
            abs(_standard(rating) - _standard(predicted)) if upwards else -abs(rating - predicted)
        )
        # Rounded, so that ties fall the same way on every machine.
        order = np.argsort(gaps.round(8), kind="stable")
        running = _running_correlations(rating[order], others[order]).mean(1)
        reached = running >= target if upwards else running <= target
        if (counts := np.flatnonzero(reached) + 1).size and counts[-1] >= _FEWEST_ROWS:
            return [rows[index] for index in np.sort(order[: counts[-1]])]
    key, fix = ("correlate", "Lower") if upwards else ("decorrelate", "Raise")
    raise UserError(
        f"Fewer than {_FEWEST_ROWS} rows are left when {aspect} is {key}d to {target}. "
        f"{fix} prepare.target_correlation, or set prepare.{key} to false."
    )


def _standard(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return (values - values.mean()) / (values.std() or 1)


def _running_correlations(
    rating: NDArray[np.float64], others: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(n, other aspect): r over the first n + 1 rows."""

    def mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return values.cumsum(0) / np.arange(1, len(values) + 1)[:, None]

    x, y = rating[:, None], others
    variances = (mean(x * x) - mean(x) ** 2) * (mean(y * y) - mean(y) ** 2)
    return (mean(x * y) - mean(x) * mean(y)) / np.sqrt(
        np.where(variances > 1e-12, variances, np.nan)
    )
