"""Cells that hold the labels of several annotators."""

import re
from collections import Counter
from itertools import accumulate
from typing import Any

from yofo.data.files.sheet import Matches, Record, fold
from yofo.data.own.labels import as_collection, labels_in

OUTVOTED, TIED, DISCARDED = "outvoted", "annotators' labels tie", "discarded by its annotators"
# A list of objects under such a name has an item for each annotator.
VOTERS = re.compile(r"\b(annotat(ion|or)|completion|judge?ment|rater|response|vote|worker)s?\b")
# A list of plain labels is more often one person's set, so its name has to be plainer.
_PLAIN_VOTES = re.compile(r"annotator|\b(judge?ments|raters?|votes|workers?)\b|\.responses$")
_WHO = ("user", "user_id", "annotator", "annotator_id")


def agreed_label(record: Record, column: str) -> tuple[Any, str]:
    """The cell that most annotators give, and what else there is to say of their votes."""
    for path in accumulate(column.split("."), "{}.{}".format):
        if isinstance(items := as_collection(record.get(path)), list):
            break
    rest = column.removeprefix(path)
    names_votes = (VOTERS if rest else _PLAIN_VOTES).search(fold(path))
    if not (isinstance(items, list) and names_votes) or re.match(r"\.\d", rest):
        return record.get(column), ""
    # Argilla's flat export has the statuses in a column of their own.
    statuses = as_collection(record.get(f"{path}.status"))
    status = dict(enumerate(statuses if isinstance(statuses, list) else [statuses]))
    by_voter: dict[str, Matches] = {}
    discarded = ""
    for number, item in enumerate(items):
        about = item if isinstance(item, dict) else {}
        if about.get("was_cancelled") or about.get("status", status.get(number)) == "discarded":
            discarded = DISCARDED
        elif (cell := Record(0, {"vote": item}).get(f"vote{rest}")) is not None:
            # doccano has an item for each label, so one user may have several.
            voter = next((str(about[key]) for key in _WHO if about.get(key)), f"item {number}")
            by_voter.setdefault(voter, Matches()).append(cell)
    votes = list(by_voter.values())
    counts = Counter(name for vote in votes for name in set(labels_in(vote)))
    if not votes or set(counts.values()) <= {len(votes)}:
        return (votes[0], "") if votes else (None, discarded)
    if majority := sorted(name for name, count in counts.items() if 2 * count > len(votes)):
        return majority, OUTVOTED
    (first, most), *others = counts.most_common()
    return ([first], OUTVOTED) if others and others[0][1] < most else (None, TIED)
