"""From labels as people write them to classes."""

from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from yofo import UserError
from yofo.data.own.labels import Labeller, labels_in
from yofo.data.own.mapping import infer_mapping, require_fit
from yofo.data.own.ratings import are_counts
from yofo.settings import LabelSettings

N, P = "negative", "positive"


def written(values):
    return ["".join(labels_in(value)) for value in values]


def classes_of(values, column="service", kind=None, changes=None, main=True):
    counts = Counter(written(values))
    labeller = Labeller(infer_mapping(column, counts, kind, changes or {}, main), counts)
    require_fit(LabelSettings(column=column), counts, labeller, main)
    return [labeller(value).name for value in written(values)]


@pytest.mark.parametrize(
    ("column", "values", "classes"),
    [
        ("label", ["Spam", " SPAM. ", "Spam", "ham", "", "N/A", "none"], ["Spam"] * 3 + ["ham", None, None, "none"]),
        ("label", [0, "1", 1.0, "0,0", 0, None], ["0", "1", "1", "0", "0", None]),
        ("label", [True, "false", "true"], ["true", "false", "true"]),
        ("label", ["yes", "True", 0, "no"], ["true", "true", "false", "false"]),
        ("label", ["yes", "no", "NA"], ["yes", "no", None]),
        ("label", [0, 1, "NA"], ["0", "1", None]),
        ("label", ["a", "b"] * 9 + ["NA"], ["a", "b"] * 9 + [None]),
        ("region", ["US", "NA", "UK"], ["US", "NA", "UK"]),
        ("label", ["Food, drink", "Travel", "Home, garden"], ["Food, drink", "Travel", "Home, garden"]),
        ("label", [["a"], "['b']", {"a": 0, "b": 1.0}, {"a": True}, [], {"a": 0}], [*"abba", None, None]),
        ("label", ["[none]", "[x] done"], ["[none]", "[x] done"]),
        ("section", ["1.1", "1.10", "2.5", "4.9"], ["1.1", "1.10", "2.5", "4.9"]),
        ("label", ["007", "7", "70"], ["007", "7", "70"]),
        *((name, range(1, 6), list("12345")) for name in ("label", "service", "upgrade", "start_day", "rating_id")),
        *((name, range(1, 6), [N, N, None, P, P]) for name in ("Rating", "starRating", "review_score", "Q1 (stars)")),
        ("rating", [1, "2,5", 3, "4,5", "4.5", 5, ""], [N, N, None, P, P, P, None]),
        ("rating", [-1, 1, 2, 3, 4, 5], [None, N, N, None, P, P]),
        ("rating", [1, 2, 3, 4], [N, N, P, P]),
        ("rating", [0.5, 2, 3, 3.5, 5], [N, N, None, P, P]),
        ("rating", [1, 4, 5, 6, 7, 10], [N, N, None, None, P, P]),
        ("score", [0.03, 0.4, 0.5, 0.6, 0.98], [N, N, None, P, P]),
        ("service", ["1 star", "2/5", "3 out of 5", "★★★★☆", "5 Stars"], [N, N, None, P, P]),
        ("service", ["2/10", "4/10", "5/10"], [N, N, None]),
        ("service", ["10%", "50%", "90%"], [N, None, P]),
        ("stars", [1, "2.0E+00", "#DIV/0!", 5], [N, N, None, P]),
        ("service", ["1/10", "3/10", "5/10"], [N, N, None]),
        ("stars", [1, 2, 3], [N, N, None]),
        ("stars", [1, 2, 4], [N, N, P]),
        ("stars", [3, 4, 5], [None, P, P]),
        ("sentiment", [-1, 0, 1], [N, None, P]),
        ("sentiment", [0, 2, 4], [N, None, P]),
        ("rating", [1, 3, 5] * 10 + [99, "soon"], [N, None, P] * 10 + [None, None]),
    ],
)  # fmt: skip
def test_labels_as_people_write_them(column, values, classes):
    assert classes_of(values, column) == classes


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("rating", range(6)),
        ("rating", [3, 4, 5]),
        ("rating", [1, 2, 3, 4, 5, 99]),
        ("score", [200, 500, 800]),
        ("service", [1, 2.5, 4.5, 5]),
        ("label", [n / 50 for n in range(51)]),
    ],
)
def test_two_plausible_readings_stop_and_each_has_its_flag(column, values):
    with pytest.raises(UserError, match=r"--label-kind classes .* --label-kind ratings"):
        classes_of(values, column)
    assert classes_of(values, column, "classes") == written(values)
    assert classes_of(values, column, "ratings")[-1] == P


def test_an_unclear_na_stops_until_it_is_mapped():
    values = ["Europe", "NA", "Asia"]
    with pytest.raises(UserError, match=r"--map NA=NA .* --map NA= "):
        classes_of(values)
    assert classes_of(values, changes={"NA": "NA"}) == values
    assert classes_of(values, changes={"NA": None}) == ["Europe", None, "Asia"]


@pytest.mark.parametrize(
    "values", [["a", "b", "b; a"], ["a|b", "b|c", "a|c"], [1, 2, 5, "1 2"], [1, 2, 5, "1,2"]]
)
def test_sets_of_labels_are_refused_unless_they_are_called_classes(values):
    with pytest.raises(UserError, match="sets of labels"):
        classes_of(values, "labels")
    assert classes_of(values, "labels", "classes") == written(values)


def test_sets_of_class_numbers_are_no_decimals_under_any_name():
    with pytest.raises(UserError, match="sets of labels"):
        classes_of([*range(28), "8,20", "1,4", "1,4,7"], "emotions")


def test_the_mapping_can_be_set():
    stars = range(1, 6)
    assert classes_of(stars, "stars", "classes") == list("12345")
    assert classes_of([0, 1, 2], "label", "ratings") == [N, None, P]
    assert classes_of(range(6), "rating", "ratings") == [N, N, N, P, P, P]
    assert classes_of(range(6), "rating", changes={"0": None}) == [None, N, N, None, P, P]
    assert classes_of(stars, "rating", changes={"3": "so", "1": None}) == [None, N, "so", P, P]
    assert classes_of(stars, changes={"1..4": "no", "5..5": "yes"}) == ["no"] * 4 + ["yes"]
    assert classes_of(["Bug", "fault", "x"], changes={"FAULT": "bug"}) == ["bug", "bug", "x"]
    with pytest.raises(UserError, match="overlaps"):
        classes_of(stars, changes={"1..3": "a", "3..5": "b"})
    with pytest.raises(UserError, match="decimals or thousands"):
        classes_of(["1,250", "3", "900"], "score")
    with pytest.raises(UserError, match="unlike scales"):
        classes_of(["3/4", "4/5", "2/10"], "score")


def test_the_flag_for_ratings_reaches_the_other_labels_that_fill_a_scale():
    assert classes_of(range(1, 6), "rooms", "ratings", main=False) == [N, N, None, P, P]
    assert classes_of(range(1, 6), "priority", "ratings", main=False) == list("12345")
    assert classes_of("abc", "shop", "ratings", main=False) == list("abc")


SCALES = [(1, 5), (0, 4), (1, 7), (1, 10), (0, 10), (-2, 2), (0, 100)]


@st.composite
def ratings(draw, scales=SCALES):
    low, high = draw(st.sampled_from(scales))
    more = draw(st.lists(st.integers(low, high), max_size=30))
    return low, high, draw(st.permutations([*range(low, high + 1), *more]))


@given(ratings(), st.sampled_from(["{}", "{}.0", " {},0"]))
def test_ratings_keep_their_order_and_mirror_about_the_middle_of_their_scale(drawn, form):
    low, high, values = drawn
    classes = classes_of([form.format(value) for value in values], "rating")
    sign = {
        value: {N: -1, None: 0, P: 1}[name] for value, name in zip(values, classes, strict=True)
    }
    in_order = [sign[value] for value in range(low, high + 1)]
    assert in_order == sorted(in_order) == [-side for side in reversed(in_order)]
    assert in_order[0] == -1


@given(ratings(), ratings())
def test_a_map_fits_no_scale_with_another_top(first, second):
    counts = Counter(written(second[2]))
    labeller = Labeller(infer_mapping("rating", Counter(written(first[2])), None, {}), counts)
    if first[1] == second[1] and first[0] <= second[0]:
        require_fit(LabelSettings(column="rating"), counts, labeller, main=True)
    else:
        with pytest.raises(UserError, match="scale of 'rating' has changed"):
            require_fit(LabelSettings(column="rating"), counts, labeller, main=True)


@given(st.lists(st.integers(0, 30), min_size=1), st.sampled_from(["label", "operating", "stage"]))
def test_whole_numbers_under_no_rating_name_stay_as_they_are(values, column):
    assume(not are_counts(Counter(values)))
    assert classes_of(values, column) == written(values)


@given(st.lists(st.text("abAB_é", min_size=1, max_size=3), min_size=1), st.randoms())
def test_a_class_has_its_most_common_spelling_in_any_order_of_rows(values, random):
    classes, counts = dict(zip(values, classes_of(values), strict=True)), Counter(values)
    for value, name in classes.items():
        assert name.casefold() == value.casefold()
        assert counts[name] >= counts[value]
    random.shuffle(values)
    assert dict(zip(values, classes_of(values), strict=True)) == classes
