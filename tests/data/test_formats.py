"""Encodings, R files, archives, and what once refused a whole file."""

import bz2
import gc
import gzip
import tempfile
import zipfile
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from doxa.errors import InputError
from doxa.studies.data.readers import archive, open_source, read_table
from tests.data.files import load, write_workbook

R = Path(__file__).with_name("r")
TABLE = "sex,vote\nf,Left\nm,Right\n"


def opened(path, **options):
    source = open_source(path, **options)
    table = source.read([column.name for column in source.columns])
    return table.to_dict(as_series=False), " ".join(source.decisions())


def saved(path, content):
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("encoding", "named"),
    [
        ("utf-8", "UTF-8"),
        ("utf-8-sig", "UTF-8"),
        ("utf-16", "UTF-16"),
        ("cp1252", "Windows-1252"),
    ],
)
def test_the_encoding_is_found_and_named(tmp_path, encoding, named):
    # In Windows-1252, the last two end in bytes that are a letter of UTF-8 too.
    words = ["Républicain", "„weiß“", "«\xa0marié\xa0»"]
    path = saved(tmp_path / "s.csv", "\n".join(["x", *words]).encode(encoding))
    cells, readings = opened(path)
    assert cells == {"x": words}
    assert f"read as {named}" in readings


@pytest.mark.parametrize(
    "content",
    [
        "x\nRépublicain\n".encode() + b"it\x92s\n",
        "x\nŁadna\n".encode() + b"caf\xe9\n" * 50,
        "x\r男\r".encode() + b"\xa0\r",
        "x\nplain\n".encode("utf-8-sig") + b"caf\xe9\n",
        "x\nplain\nМосква\n".encode("cp1251"),
        "x\nplain\n東京、大阪\n".encode("shift_jis"),
    ],
)
def test_what_cannot_be_decoded_is_refused_with_its_line(tmp_path, content):
    with pytest.raises(InputError, match=r"s\.csv, line 3: the byte 0x.* --encoding"):
        open_source(saved(tmp_path / "s.csv", content))


def test_a_wrong_or_unknown_encoding_is_explained(tmp_path):
    path = saved(tmp_path / "s.csv", b"x\ncaf\xe9\n")
    with pytest.raises(InputError, match="line 2: the byte 0xE9 is not utf-8"):
        open_source(path, encoding="utf-8")
    with pytest.raises(InputError, match='no encoding "klingon"'):
        open_source(path, encoding="klingon")


def stata(path, words, encoding, version):
    """The words as cells and as value labels. Each stands in for ASCII of its length."""
    raw = [word.encode(encoding) for word in words]
    marks = [chr(ord("J") + n) * len(word) for n, word in enumerate(raw)]
    frame = pd.DataFrame({"text": marks, "code": range(len(words))})
    labels = {"code": dict(enumerate(marks))}
    frame.to_stata(path, write_index=False, version=version, value_labels=labels)
    content = path.read_bytes()
    for mark, word in zip(marks, raw, strict=True):
        content = content.replace(mark.encode(), word)
    return saved(path, content)


@pytest.mark.parametrize("version", [114, 117, 118])
@pytest.mark.parametrize(
    ("words", "encoding", "named"),
    [
        (["Marié", "Divorcé"], "cp1252", "Windows-1252"),
        (["Marié", "Divorcé"], "utf-8", "UTF-8"),
        (["Łódź", "Москва"], "utf-8", "UTF-8"),
    ],
)
def test_stata_files_of_any_release_in_either_encoding(tmp_path, version, words, encoding, named):
    path = stata(tmp_path / "s.dta", words, encoding, version)
    cells, readings = opened(path)
    assert cells["text"] == list(open_source(path).column("code").values.values()) == words
    assert readings == f"The file was read as a Stata file, in {named}."


def test_a_stata_file_in_another_script_needs_its_encoding(tmp_path):
    path = stata(tmp_path / "s.dta", ["Москва", "Томск"], "cp1251", 114)
    with pytest.raises(InputError, match=r'column "code" is neither .* --encoding'):
        opened(path)
    assert opened(path, encoding="cp1251")[0]["text"] == ["Москва", "Томск"]


def test_stata_long_texts(tmp_path):
    frame = pd.DataFrame({"town": ["Łódź", "St John’s"]})
    frame.to_stata(tmp_path / "s.dta", write_index=False, version=118, convert_strl=["town"])
    assert opened(tmp_path / "s.dta")[0] == {"town": ["Łódź", "St John’s"]}


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(
    ("page", "written", "word"), [(1258, "Đà Nă\u0303ng", "Đà Nẵng"), (1255, "חיפה", "חיפה")]
)
def test_no_letter_moves_to_the_next_cell(tmp_path, page, written, word, stated):
    raw, path = written.encode(f"cp{page}"), tmp_path / "s.sav"
    pyreadstat.write_sav(pd.DataFrame({"town": ["#" * len(raw), "Hue"]}), str(path))
    content = path.read_bytes().replace(b"#" * len(raw), raw)
    if stated:  # the header names its encoding by a number, and by a text with its length
        content = content.replace(b"\5\0\0\0UTF-8", f"\6\0\0\0CP{page}".encode())
        content = content.replace((65001).to_bytes(4, "little"), page.to_bytes(4, "little"))
    cells, readings = opened(saved(path, content), encoding=None if stated else f"cp{page}")
    assert cells == {"town": [word, "Hue"]}
    assert str(page) in readings


def test_one_date_outside_the_calendar_costs_no_other_column(tmp_path):
    frame = pd.DataFrame({"began": [86_400.0] * 2, "x": ["a", "b"], "ended": [86_400, 7e12]})
    formats = {"began": "DATE11", "ended": "DATETIME20"}
    pyreadstat.write_sav(frame, str(tmp_path / "s.sav"), variable_format=formats)
    cells, readings = opened(tmp_path / "s.sav")
    assert (cells["began"], cells["x"]) == (["1582-10-15"] * 2, ["a", "b"])
    assert '"ended" has a date outside the calendar' in readings


def test_a_chart_sheet_is_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "s.xlsx") as book:
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=data!$B$2:$B$2"})
        book.add_chartsheet("chart").set_chart(chart)
        sheet = book.add_worksheet("data")
        sheet.write_row(0, 0, ["sex", "age"])
        sheet.write_row(1, 0, ["f", 30])
    cells, readings = opened(tmp_path / "s.xlsx")
    assert cells == {"sex": ["f"], "age": ["30"]}
    assert 'Of 2 sheets, "data" was read' in readings


def test_a_workbooks_text_is_judged_apart_from_its_numbers(tmp_path):
    rows = [["income", "weight", "score"], ["1.200", "0,63", 1.234], [1.125, "1,25", 2.5]]
    write_workbook(tmp_path / "s.xlsx", data=rows)
    assert opened(tmp_path / "s.xlsx")[0] == {
        "income": ["1200", "1.125"],
        "weight": ["0.63", "1.25"],
        "score": ["1.234", "2.5"],
    }
    write_workbook(tmp_path / "s.xlsx", data=[["income", "score"], ["1.200", 2.5]])
    with pytest.raises(InputError, match=r'"1\.200" could be a decimal.* holds it as text'):
        opened(tmp_path / "s.xlsx")


def test_parquet_lists_are_json(tmp_path):
    pl.DataFrame({"shown": [["é", "a"], None]}).write_parquet(tmp_path / "s.parquet")
    assert read_table(tmp_path / "s.parquet")["shown"].to_list() == ['["é","a"]', None]


def test_r_keeps_its_labels_levels_and_missing_values():
    keys = """[variables]
    town = {}\nvote = {}\nsex = {}\nzip = {}\nowns = {}\nday = {}\nended = {}
    trust = { missing = ["Don't know"] }
    rooms = { range = [0, 50] }
    age = {}"""
    survey = load(R / "people.rds", keys, "id = 'id'")
    assert survey.rows.select(list(survey.measures)).to_dict(as_series=False) == {
        "town": ["Łódź", "Zürich", None, "Bern"],
        "vote": ["Left", "Right", None, None],
        "sex": ["Man", "Woman", "Woman", "Man"],
        "zip": ["02124", "10001", "02124", None],
        "owns": ["TRUE", "FALSE", None, "TRUE"],
        "day": ["2024-03-01", None, "1000000000000", "1969-12-31"],
        "ended": [f"2024-03-01 10:00:0{second}" for second in range(4)],
        "trust": ["high", "low", None, None],
        "rooms": [10, 2, 2, 30],  # the factor's levels, and not their places
        "age": [30, None, None, 45.5],
    }
    assert survey.measures["trust"].options == ("low", "middling", "high")
    assert survey.measures["vote"].label == "How did you vote?"
    assert survey.audit.missing["age"] == {'.d "DK"': 1, "empty": 1}
    assert 'Columns of lists or matrices were left out: "visits".' in survey.audit.readings


@pytest.mark.parametrize(
    ("name", "sheet"), [("table.rds", None), ("one.RData", None), ("two.rda", "plain")]
)
def test_r_files_of_every_kind(name, sheet):
    assert opened(R / name, sheet=sheet)[0] == {"sex": ["Male", "Female"], "n": ["1.5", None]}


def test_r_files_from_older_tools():
    vote = open_source(R / "foreign.rds").column("vote")
    assert (vote.label, vote.values) == ("Vote", {"1": "Left", "2": "Right"})
    cells, readings = opened(R / "windows.rds")
    assert cells == {"town": ["Zürich", "Bern"]}
    assert "Windows-1252" in readings


def test_r_files_that_are_not_one_table(tmp_path):
    with pytest.raises(InputError, match=r"several data frames: people, plain\. .* --sheet"):
        open_source(R / "two.rda")
    with pytest.raises(InputError, match="holds no data frame"):
        open_source(R / "vector.rds")
    cut = gzip.decompress((R / "people.rds").read_bytes())[:500]
    with pytest.raises(InputError, match=r"s\.rds cannot be read: ."):
        open_source(saved(tmp_path / "s.rds", cut))


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return path


def test_an_archive_of_one_data_file_opens_and_leaves_nothing_behind(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    papers = dict.fromkeys(["notes.txt", "codebook.csv", "form.pdf", "__MACOSX/._s.csv"], "?")
    for path in (
        zipped(tmp_path / "s.ZIP", {"../../wave 1/s.csv": TABLE} | papers),
        saved(tmp_path / "s.csv.gz", gzip.compress(TABLE.encode())),
        saved(tmp_path / "s.csv.bz2", bz2.compress(TABLE.encode())),
    ):
        survey = load(path, "[variables.vote]")
        assert survey.rows["vote"].to_list() == ["Left", "Right"]
        assert survey.audit.readings[0] == f"s.csv was unpacked from {path.name}."
    gc.collect()
    assert list(scratch.iterdir()) == []
    assert not (tmp_path / "wave 1").exists()


def test_an_archive_is_never_guessed_at(tmp_path, monkeypatch):
    members = {"a.csv": TABLE, "r/b.rds": (R / "table.rds").read_bytes()}
    path = zipped(tmp_path / "s.zip", members)
    with pytest.raises(InputError, match=r"several data files: a\.csv, r/b\.rds\. .* --sheet"):
        open_source(path)
    assert opened(path, sheet="b.rds")[0]["sex"] == ["Male", "Female"]
    with pytest.raises(InputError, match=r"no data file: it holds a\.jpg"):
        open_source(zipped(tmp_path / "t.zip", {"a.jpg": "?"}))
    monkeypatch.setattr(archive, "MAX_MEGABYTES", -1)
    for name, sheet in ((path, "a.csv"), (R / "table.rds", None)):
        with pytest.raises(InputError, match="past the limit"):
            open_source(name, sheet)
