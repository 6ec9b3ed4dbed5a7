"""A file as people save it gives the same rows as a clean one."""

import csv
import gzip
import io
import json
import os
import threading
import time
import tracemalloc
import zipfile
from pathlib import Path

import datasets
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.files import delimited, read
from yofo import UserError
from yofo.data.files import objects, sheet
from yofo.data.files.reader import is_hub_name, open_sheet

HEADER = ["id", "text", "label"]
ROWS = [
    ["1", "Café, très bon; “quoted” for €5", "good"],
    ["2", 'She said "no".\nThen she left.', "bad"],
    ["3", "NA", "good"],
    ["4", "null", "bad"],
    ["5", "007", ""],
    ["6", " padded\ttext ", "good"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def workbook(*pages):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for rows in pages:
        page = book.create_sheet()
        for row in rows:
            page.append(row)
    book.save(content)
    return content.getvalue()


def parquet(table):
    content = io.BytesIO()
    pq.write_table(table, content)
    return content.getvalue()


CLEAN = delimited([HEADER, *ROWS])
FORMS = {
    "clean.csv": CLEAN,
    "tabs.tsv": delimited([HEADER, *ROWS], "\t"),
    "semicolons.csv": delimited([HEADER, *ROWS], ";"),
    "bars.csv": delimited([HEADER, *ROWS], "|"),
    "all quoted.csv": delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "sep line.csv": "\ufeffsep=^\r\n" + delimited([HEADER, *ROWS], "^"),
    "crlf.csv": delimited([HEADER, *ROWS], ending="\r\n"),
    "cr.csv": delimited([HEADER, *ROWS], ending="\r", quoting=csv.QUOTE_ALL),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf-16.txt": delimited([HEADER, *ROWS], "\t").encode("utf-16"),
    "utf-16 without a mark.csv": CLEAN.encode("utf-16-be"),
    "windows-1252.csv": CLEAN.encode("cp1252"),
    "title.csv": "Reviews\nExported on 3 May, by the shop\n\n" + CLEAN,
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "padded title.csv": delimited([["Review", "", ""], ["", "", ""], HEADER, *ROWS], ";"),
    "blank lines.csv": "\n"
    + delimited([HEADER, [], *ROWS[:2], ["", "", ""], [" "], *ROWS[2:], []]),
    "odd header.csv": delimited([[" ID", "Text ", " LABEL "], *ROWS]),
    "trailing separators.csv": delimited([HEADER, *([*row, "", ""] for row in ROWS)]),
    "joined.csv": delimited([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "spaced.csv": delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "no suffix": CLEAN,
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, OBJECTS)),
    "lines in utf-16.jsonl": "\n".join(map(json.dumps, OBJECTS)).encode("utf-16"),
    "list.json": json.dumps(OBJECTS, indent=2, ensure_ascii=False),
    "wrapped.json": json.dumps({"version": 2, "data": OBJECTS}, indent=2),
    "table.parquet": parquet(pa.Table.from_pylist(OBJECTS)),
    "book.xlsx": workbook([HEADER, *ROWS]),
    "titled book.xlsx": workbook([["About"], ["Some notes"]], [["Reviews"], [], HEADER, [], *ROWS]),
}


@pytest.mark.parametrize("gzipped", [False, True])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, name, gzipped):
    content = FORMS[name].encode() if isinstance(FORMS[name], str) else FORMS[name]
    path = tmp_path / (name + ".gz" * gzipped)
    assert read(path, gzip.compress(content) if gzipped else content) == ROWS
    assert read(path, expected=HEADER) == ROWS


def test_a_datasets_folder_gives_its_splits_and_the_names_of_its_classes(tmp_path):
    features = datasets.Features(
        {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["ham", "spam"])}
    )
    parts = {"train": {"text": ["a", "b"], "label": [1, 0]}, "test": {"text": ["c"], "label": [-1]}}
    made = {name: datasets.Dataset.from_dict(part, features) for name, part in parts.items()}
    datasets.DatasetDict(made).save_to_disk(tmp_path / "all")
    assert read(tmp_path / "all") == [["a", "spam"], ["b", "ham"], ["c", ""]]
    assert read(tmp_path / "all/train") == [["a", "spam"], ["b", "ham"]]


def test_only_what_cannot_be_a_path_goes_to_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine").mkdir()
    names = [
        "owner/set",
        "owner/set:en",
        "mine/set",
        "owner/set.csv",
        "set",
        "/owner/set",
        "../x/y",
    ]
    assert [name for name in names if is_hub_name(Path(name))] == names[:2]
    with pytest.raises(UserError, match="from here or from the Hugging Face hub"):
        read(Path("owner/set"))  # the tests are offline


def test_a_row_knows_the_line_on_which_it_starts(tmp_path):
    for name, lines in [("title.csv", [5, 6, 8, 9, 10, 11]), ("lines.jsonl", [1, 3, 5, 7, 9, 11])]:
        (tmp_path / name).write_bytes(FORMS[name].encode())
        with open_sheet(tmp_path / name) as sheet:
            assert [record.line for record in sheet.records()] == lines


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("one column.csv", 'text\nfine, thanks\n""\n"a ""b"""\n', [["fine, thanks"], [""], ['a "b"']]),
        ("raw quotes.tsv", 'text\tlabel\n"Fine" food\t1\n5" nail\t0\n', [['"Fine" food', "1"], ['5" nail', "0"]]),
        ("index.csv", ",notes\n0,a b\n1,c d\n", [["0", "a b"], ["1", "c d"]]),
        ("decimal commas.csv", "notes;stars\nfine, yes;4,5\nno, no;1,5\n", [["fine, yes", "4,5"], ["no, no", "1,5"]]),
        ("texts.txt", "fine, thanks\n\n[sic] poor\n", [["fine, thanks"], ["[sic] poor"]]),
        ("prose.txt", "Review\nText, call or write.\n", [["Review"], ["Text, call or write."]]),
        ("table.txt", "id,text\n1,fine\n", [["1", "fine"]]),
        ("labels last.train", "fine food __label__a\n", [["fine food", '["a"]']]),
        ("letter.csv", 'text,label\n"Dear Jo, hello\nthanks, bye",a\n', [["Dear Jo, hello\nthanks, bye", "a"]]),
        ("dated.csv", 'label,text,day\na,"Hi, Jo,\nso, bye",1\na,b,1\n',
         [["a", "Hi, Jo,\nso, bye", "1"], ["a", "b", "1"]]),
        ("half spaced.csv", 'id, text\n1,"a, b"\n2, c\n', [["1", "a, b"], ["2", "c"]]),
        ("letter.tsv", 'text\tlabel\n"Dear Jo\nbye"\ta\n', [["Dear Jo\nbye", "a"]]),
        ("replaced.csv", "text\ncafé \ufffd\n", [["café \ufffd"]]),
        ("gaps.jsonl", '{"text": "a", "n": NaN}\n{"Text": 7}', [["a", ""], ["7", ""]]),
        ("gaps.json", r'[{"text": "NaN \" NaN", "n": NaN}, {"text": "\ude00", "n": 123456789012345678901}]',
         [['NaN " NaN', ""], ["\ude00", "123456789012345678901"]]),
        ("joined.jsonl", '{"text": "a"},\n{"text": "b"}{"text": "c"}', [["a"], ["b"], ["c"]]),
        ("one row.jsonl", '{"text": "a", "gold": [{"end": 1}]}', [["a", '[{"end": 1}]']]),
        ("single.parquet", parquet(pa.table({"n": pa.array([0.4], pa.float32())})), [["0.4"]]),
    ],
)  # fmt: skip
def test_awkward_files(tmp_path, name, content, rows):
    assert read(tmp_path / name, content) == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,label\nfine,1\nso, so,0\nbad,0\n", "Row 3 .* 3 cells.* double quotes"),
        ("a.csv", 'text,label\nfine,1\n"open,0\nbad,0\n', "Line 3 .* quote that is not closed"),
        ("a.csv", 'text,label\nok,1\n"No,0\nfine,1\nits 12",0\n', "Line 3 .* quote that is not closed"),
        ("a.csv", "TEXT,Text \na,b\n", "several columns called"),
        ("a.csv", "text,text\na,b\n", "several columns called"),
        ("a.csv", "body,label\na,b\n", "no column 'text', only 'body', 'label'"),
        ("a.csv", "text\ncafé\n".encode() + b"caf\xe9\n", "mixes UTF-8 with another"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-20], "cut short"),
        ("a.png", b"\x89PNG\0\0\0\rIHDR\0\0\0", "not text"),
        ("a.xls", b"\xd0\xcf\x11\xe0....", "old or encrypted Excel"),
        ("a.xlsx", FORMS["book.xlsx"][:200], "damaged"),
        ("a.xlsx", workbook([HEADER, *ROWS], [HEADER, *ROWS]), "rows in the sheets"),
        ("a.parquet", FORMS["table.parquet"][:200], "damaged"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "Line 2 .* not JSON"),
        ("a.json", '[{"text": "a"},', "not JSON"),
        ("a.json", '[\n{"text": "a"},\n{"text": b},\n{"text": "c"}]', "Line 3 .* not JSON"),
        ("a.json", '["a"]', "row 1, is not a JSON object"),
        ("a.json", '{"text": {"0": "a"}}', "columns and not rows"),
    ],
)  # fmt: skip
def test_what_cannot_be_read_is_named(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path / name, content, expected=["text"])


def test_what_is_past_a_limit_is_refused_at_once(tmp_path, monkeypatch):
    started = time.monotonic()
    with (tmp_path / "vast.csv").open("wb") as file:
        file.truncate(sheet.MOST_BYTES + 1)
    with pytest.raises(UserError, match="larger than 2 GB"):
        read(tmp_path / "vast.csv")
    (tmp_path / "long.csv").write_text("text\n" + "a" * (sheet.MOST_CHARACTERS + 1))
    with (
        open_sheet(tmp_path / "long.csv") as opened,
        pytest.raises(UserError, match=r"Row 2 .* limit"),
    ):
        opened.text(next(opened.records()), ["text"])
    monkeypatch.setattr(sheet, "MOST_BYTES", 10**5)
    rows = [HEADER, *[[n, "a" * 999, "b"] for n in range(2000)]]
    for name, content in [
        ("a.gz", gzip.compress(delimited(rows).encode())),
        ("a.xlsx", workbook(rows)),
    ]:
        assert len(content) < 10**5
        with pytest.raises(UserError, match="when unpacked"):
            read(tmp_path / name, content)
    assert time.monotonic() - started < 30


@pytest.mark.parametrize("nested", [False, True])
def test_a_small_parquet_file_that_repeats_a_long_string_is_refused_unread(tmp_path, nested):
    column = pa.DictionaryArray.from_arrays([0] * 3000, ["a" * 10**6])
    column = pa.ListArray.from_arrays(range(3001), column) if nested else column
    options = {"compression": "zstd", "store_schema": False, "dictionary_pagesize_limit": 2**24}
    pq.write_table(pa.table({"text": column}), tmp_path / "a.parquet", **options)
    assert (tmp_path / "a.parquet").stat().st_size < 2000
    with pytest.raises(UserError, match="larger than 2 GB"), open_sheet(tmp_path / "a.parquet"):
        pass


def test_a_vast_cell_of_a_workbook_is_refused_unread(tmp_path):
    with (
        zipfile.ZipFile(io.BytesIO(workbook([["text"], ["LONG"]]))) as small,
        zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as vast,
    ):
        for name in small.namelist():
            vast.writestr(name, small.read(name).replace(b"LONG", b"a" * 30_000_000))
    with pytest.raises(UserError, match=r"A cell of .* limit"), open_sheet(tmp_path / "a.xlsx"):
        pass


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8", "Très bon café"),
        ("cp1252", "The “crème brûlée” was très bon, and cost €5"),
        ("cp1251", "Очень вкусный суп и быстрое обслуживание"),
        ("shift_jis", "料理はとても美味しかったです"),
        ("gbk", "这家餐厅的服务非常好"),
    ],
)
def test_an_encoding_is_found_wherever_it_first_shows(tmp_path, encoding, text):
    for plain_rows in (0, 3000):
        content = "text\n" + f"{'The food was fine. ' * 50}\n" * plain_rows + f"{text}\n" * 20
        assert read(tmp_path / "a.csv", content.encode(encoding))[-1] == [text]


def test_an_encoding_can_be_named(tmp_path):
    (tmp_path / "a.csv").write_bytes("text\nłza\n".encode("cp852"))
    with open_sheet(tmp_path / "a.csv", encoding="cp852") as sheet:
        assert next(sheet.records()).cells == {"text": "łza"}
    for wrong in ("utf-8", "klingon"):
        with (
            pytest.raises(UserError, match="--encoding"),
            open_sheet(tmp_path / "a.csv", (), wrong),
        ):
            pass


@pytest.mark.parametrize(
    ("path", "value"),
    [("a.b", "x"), ("c.1.d", 2), ("c[0].d", 1), ("c.d", [1, 2]), ("c.7.d", None), ("e.f", "flat")],
)
def test_a_dotted_path_leads_into_objects_and_lists(path, value):
    cells = {"a": {"b": "x"}, "c": [{"d": 1}, {"d": 2}], "e.f": "flat"}
    assert sheet.Record(1, cells).get(path) == value


def test_a_pipe_is_read_like_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[FORMS["book.xlsx"]]).start()
    assert read(tmp_path / "pipe") == ROWS


@pytest.mark.parametrize("form", ["csv", "jsonl", "json", "wrapped.json"])
def test_a_longer_file_takes_no_more_memory(tmp_path, form):
    def peak(count):
        rows = [{"text": "word " * 1000, "n": n} for n in range(count)]
        forms = {
            "csv": delimited([rows[0], *(row.values() for row in rows)]),
            "jsonl": "\n".join(map(json.dumps, rows)),
            "json": json.dumps(rows),
            "wrapped.json": json.dumps({"data": rows}),
        }
        (tmp_path / f"a.{form}").write_text(forms[form])
        tracemalloc.start()
        with open_sheet(tmp_path / f"a.{form}") as sheet:
            assert sum(1 for _ in sheet.records()) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(8000) < 1.2 * peak(800)


cells = st.text(st.sampled_from([*"ab ,;\t|\"'\n\r\\{[=é€好😀", "\u2028"]), max_size=12)
tables = st.lists(
    st.tuples(st.integers(0, 99).map(str), cells, cells).map(list), min_size=1, max_size=8
)


@given(
    tables,
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "A title\r\n\r\n"]),
    st.sampled_from([(), HEADER]),
)
def test_any_cells_come_back_from_a_delimited_file(
    tmp_path_factory, rows, separator, encoding, title, expected
):
    content = (title + delimited([HEADER, *rows], separator, "\r\n")).encode(encoding)
    assert read(tmp_path_factory.getbasetemp() / "any.csv", content, expected) == rows


@given(tables, st.sampled_from([None, 1]), st.booleans(), st.integers(2, 40))
def test_json_comes_back_wherever_a_block_ends(tmp_path_factory, rows, indent, as_list, block):
    values = [dict(zip(HEADER, row, strict=True)) for row in rows]
    content = "\n".join(
        json.dumps(value, indent=indent) for value in ([values] if as_list else values)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(objects, "BLOCK", block)
        assert read(tmp_path_factory.getbasetemp() / "any.json", content) == rows
