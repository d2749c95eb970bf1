"""Results as CSV and JSON."""

import csv
import io
import json
import unicodedata

import duckdb
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from doxa.tabular import write_csv, write_json


def read_back(*pages):
    write_csv(pages, file := io.StringIO(newline=""))
    return list(csv.reader(io.StringIO(file.getvalue(), newline="")))


@given(st.lists(st.text("=@+-1.,\" \t\r\n\x1ca'é", max_size=6) | st.none(), min_size=1))
def test_text_is_kept_and_no_formula_is_left(texts):
    _, *rows = read_back(pa.table({"text": pa.array(texts, pa.string())}))
    for text, (cell,) in zip(texts, rows, strict=True):
        start = (text or "").lstrip()
        signed_number = start[:1] in ("+", "-") and not start[1:].strip("1.,")
        runs = start[:1] in ("=", "@", "+", "-") and not signed_number
        assert cell == "'" * runs + (text or "")


def test_each_type_has_a_plain_spelling():
    page = duckdb.sql(
        """select -1 as "=n", -0.25::double as x, true as b, sum(-2) as total, [1, 2] as list,
            map {'a': 0.5::double} as shares, timestamp '2026-01-02 03:04:05.678901' as time,
            date '2026-01-02' as day, '=1'::enum('=1') as level, null as nothing"""
    ).to_arrow_table()
    header, *rows = read_back(page, page)
    assert header[:2] == ["'=n", "x"]
    numbers = ["-1", "-0.25", "true", "-2", "[1,2]", '{"a":0.5}']
    assert rows == [[*numbers, "2026-01-02 03:04:05.678901", "2026-01-02", "'=1", ""]] * 2


def test_a_result_with_no_rows_has_its_header():
    assert read_back(duckdb.sql("select 1 as a, [1] as b limit 0").to_arrow_table()) == [["a", "b"]]


STEERING = "\x00\x07\x1b\r\x7f\x85\x9b\x9d\u2028\u202e\u2066"


def steers(text):
    return [c for c in text if c in STEERING or (unicodedata.category(c) == "Cc" and c != "\n")]


@given(st.text(STEERING + '\\"u\n\té😀', min_size=1) | st.text(min_size=1))
def test_json_steers_no_terminal_and_keeps_its_values(text):
    name = text.replace("\0", "") + "!"
    write_json([pa.table({name: [text], "nested": [[{"key": text}]]})], file := io.StringIO())
    assert steers(file.getvalue()) == []
    assert json.loads(file.getvalue()) == [{name: text, "nested": [{"key": text}]}]


def test_csv_steers_no_terminal():
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    write_csv([pa.table({STEERING[1:]: [STEERING], "list": [[STEERING]]})], screen := Terminal())
    assert steers(screen.getvalue()) == []
