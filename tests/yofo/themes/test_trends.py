"""Reading dates, and pointing out what rises, falls or differs."""

from datetime import datetime, timedelta
from random import Random

import pytest

from yofo import Quote, Theme, Themes, UserError
from yofo.themes.trends import grouping, split_by


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["2025-01-05", "2025-02-01 10:00", ""], ["2025-01-05", "2025-02-01", "(blank)"]),
        (
            [f"{day}/{month}/2025" for day in range(1, 29) for month in range(3, 8)],
            [f"2025-0{n}" for n in range(3, 8)],
        ),
        (
            [f"2025-0{month}-{day:02}" for day in range(1, 29) for month in range(3, 8)]
            + ["28.03.2025"],
            [f"2025-0{n}" for n in range(3, 8)],
        ),
        (["2025-01", "2025-02"], ["2025-01", "2025-02"]),
        (["2025-01-05", "N/A"], ["2025-01-05", "(blank)"]),
        (["Marine kit 2024", "Model 3 2021"], ["Marine kit 2024", "Model 3 2021"]),
        (["north", "south ", "south"], ["south", "north"]),
        (["1.2.10", "1.2.10", "2.0"], ["1.2.10", "2.0"]),
    ],
)
def test_dates_fall_into_periods(cells, names):
    assert grouping(cells, "when").names == names


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["03/04/2025", "05/06/2025"], "day or the month"),
        (["2025-01-01", "2025-01-02", "soon"], "'soon' is none"),
        (["46064", "46044"], "numbers such as 46064"),
    ],
)
def test_doubtful_dates_are_refused(cells, said):
    with pytest.raises(UserError, match=said):
        grouping(cells, "date")


@pytest.mark.parametrize(
    "form",
    [
        *(
            "%d/%b/%y %I:%M %p",
            "%d-%b-%y",
            "%d.%m.%y",
            "%m/%Y",
            "%Y年%m月%d日",
            "%y/%m/%d",
            "%m/%d/%Y %H:%M",
        ),
        *("%Y/%m/%d %I:%M:%S %p EST", "Written on %B %d, %Y", "%Y-%m-%dT23:00:00-05:00"),
    ],
)
def test_a_date_is_read_however_it_is_written(form):
    days = [datetime(2025, 1, 1) + timedelta(n) for n in range(0, 180, 2)]
    groups = grouping([day.strftime(form) for day in days], "when")
    assert [groups.names[number] for number in groups.numbers] == [f"{day:%Y-%m}" for day in days]


def test_the_user_settles_an_unclear_reading():
    cells = ["03/04/2025", "05/06/2025"]
    assert grouping(cells, "date", "MDY").names == grouping(cells, "date", "%m/%d/%Y").names
    assert grouping(cells, "date", "dmy").names == ["2025-04-03", "2025-06-05"]
    assert not grouping(cells, "date", "off").is_time
    for given, form in ((cells, "%Y"), (["13/04/2025", "04/13/2025"], None)):
        with pytest.raises(UserError, match="--dates"):
            grouping(given, "date", form)


def with_rows(*rows):
    return Themes(
        Theme("a", "b", "subject", 1, 0, [Quote(row, 0, 0, "", []) for row in one]) for one in rows
    )


def test_a_rise_over_the_last_periods_counts_and_a_fall_is_no_rise():
    days = [f"2025-03-{1 + row // 25:02}" for row in range(400)]
    themes = with_rows([7, 150, *range(301, 400, 7)], [*range(0, 200, 5), 390], range(100, 125))
    split_by(themes, grouping(days, "date"))
    assert [theme.trend for theme in themes] == ["rise", "fall", ""]
    assert "since 2025-03-13" in themes[0].findings[0]
    assert "for 2025-03-05" in themes[2].findings[0]
    assert themes._repr_html_().count("▲") == themes._repr_html_().count("▼") == 1


def test_tiny_periods_raise_no_false_alarm():
    random, groups, alarms = (
        Random(0),
        grouping(["2025-01"] * 3 + ["2025-02"] * 5 + ["2025-03"] * 1000, "m"),
        0,
    )
    for _ in range(100):
        themes = with_rows(*(random.sample(range(1008), 30 + 10 * n) for n in range(12)))
        split_by(themes, groups)
        alarms += any(theme.findings for theme in themes)
    assert alarms <= 2


def test_growth_is_pointed_out_and_chance_is_not():
    random, months = Random(0), [f"2025-0{1 + row // 500}" for row in range(3000)]
    rows = [
        random.sample(range(3000), 300),
        random.sample(range(2500, 3000), 15),
        range(0, 3000, 7),
    ]
    rows.append([row for row in range(3000) if random.random() < row / 15_000])
    themes = Themes(
        Theme("a", "b", "subject", 0, 0, [Quote(row, 0, 0, "", []) for row in of_theme])
        for of_theme in rows
    )
    split_by(themes, grouping(months, "month"))
    assert [bool(theme.findings) for theme in themes] == [False, True, False, True]
    assert "grown to 3.0% of the texts in 2025-06" in themes[1].findings[0]
    assert [theme.trend for theme in themes] == ["", "rise", "", "rise"]
    for _ in range(10):
        split_by(themes, grouping(random.sample(months, 3000), "month"))
        assert not any(theme.findings for theme in themes)
