"""A package's tables come back as they were written, and no damage gets past as another error."""

from contextlib import suppress

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from doxa.errors import InputError
from doxa.packages import archive

SCHEMA = {
    "text": pl.String,
    "number": pl.Float64,
    "whole": pl.Int64,
    "shares": pl.List(pl.Float64),
    "time": pl.Datetime("us"),
}
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
CELLS = (st.text(), NUMBERS, st.integers(-(2**63), 2**63 - 1), st.lists(NUMBERS), st.datetimes())
ROWS = st.lists(st.tuples(*(st.none() | cell for cell in CELLS)), max_size=5)


def written(path, rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    with archive.writing(path) as package:
        return frame, package.add_table("data/rows.jsonl", [frame])


@given(ROWS)
def test_every_value_comes_back_exactly(tmp_path_factory, rows):
    frame, table = written(path := tmp_path_factory.getbasetemp() / "exact.zip", rows)
    with archive.reading(path) as package:
        read = package.frame(table)
    assert (read.schema, read.rows()) == (frame.schema, frame.rows())


@settings(max_examples=500)
@given(st.integers(0, 10_000), st.integers(0, 255))
def test_a_changed_byte_is_refused_or_changes_no_value(tmp_path_factory, place, byte):
    path = tmp_path_factory.getbasetemp() / "changed.zip"
    frame, table = written(path, [("a", 0.1, 2, [0.5], None)])
    whole = bytearray(path.read_bytes())
    whole[place % len(whole)] = byte
    path.write_bytes(whole)
    with suppress(InputError), archive.reading(path) as package:
        assert package.frame(table).equals(frame)
