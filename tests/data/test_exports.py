"""Tables as survey platforms and people lay them out."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.errors import InputError
from doxa.studies.data.readers import open_source, read_table
from tests.data.files import as_text, load, qualtrics, write_columns, write_workbook

NAMES = ["id", "sex", "age", "region", "car"]
PEOPLE = [[n + 1, "fm"[n % 2], 20 + n, "NS"[n // 4], ["Yes", "No"][n % 3 > 0]] for n in range(8)]


@pytest.fixture(params=["csv", "xlsx"])
def opened(request, tmp_path):
    """The source and all its cells, of rows saved as text and as a workbook."""

    def opened(rows):
        path = tmp_path / f"s.{request.param}"
        if request.param == "csv":
            path.write_text(as_text(rows), "utf-8")
        else:
            write_workbook(path, data=rows)
        source = open_source(path)
        return source, source.read([column.name for column in source.columns])

    return opened


def column(tmp_path, cells, separator=",", **others):
    rows = [["n", "x", *others], *zip(range(len(cells)), cells, *others.values(), strict=True)]
    (tmp_path / "s.csv").write_text(as_text(rows, separator), "utf-8")
    return open_source(tmp_path / "s.csv").read(["x"])["x"].to_list()


@pytest.mark.parametrize(
    "notes",
    [
        [["Our survey"], ["Round:", 2, "Month:", "May"]],
        [["Round:", 2, "Month:", "May", "final"]],
        [["Round", 2, "Month", "May", "final"]],
        [["Client:", "Acme", "Mode:", "phone"], ["Round:", "two", "Month:", "May"]],
        [["phone", "weighted", "final", "checked"]],
        [["Asked by phone", "in May", "weights apply", "see the codebook", "do not share"]],
        [["Exported", "2024-05-01", "by", "Ann", "v2"], []],
        [["Who", "", "", "Where"]],
    ],
)
def test_notes_are_never_the_header(opened, notes):
    source, table = opened([*notes, NAMES, *PEOPLE])
    assert (table.columns, table.height) == (NAMES, 8)
    assert f"{len(list(filter(None, notes)))} row" in source.decisions()[1]


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (["country", 2019, 2020], [[f"land {n}", n, n + 1] for n in range(8)]),
        (["Name:", "Age:", "Town:"], [[f"p{n}", 20 + n, f"town {n}"] for n in range(8)]),
        (["id", "why", "car"], [[1, "Why not?", "Maybe"], *([n, "a", "No"] for n in range(2, 9))]),
        (["id", "a", "b"], [["R_x", "Other", "Rare"], *([f"R_{n}", "a", "b"] for n in range(7))]),
        (["id", "a", "b"], [["", "x", "y"], *([n, "a", "b"] for n in range(7))]),
    ],
)
def test_a_respondent_is_never_the_header(opened, names, rows):
    _, table = opened([names, *rows])
    assert (table.columns, table.height) == (list(map(str, names)), 8)


@pytest.mark.parametrize(
    "rows",
    [
        [["land", "size", 2019, 2020], ["a", "b", 1, 2], ["c", "d", 3, 4]],
        [["land", "b", "c", "d"], ["e", "f", "g", "h"], ["i", "j", "k", "l"]],
        [["land", "b", "c", "d"], list("efgh"), ['{"ImportId":"x"}'] * 4, [1] * 4, [2] * 4],
    ],
)
def test_notes_above_a_header_that_does_not_stand_out(opened, rows):
    _, table = opened([["Client:", "Acme", "Mode:", "phone"], *rows])
    assert (table.columns[0], table.height) == ("land", 2)


def test_every_row_that_is_left_out_is_counted(opened):
    closing = [["Mean", "", 23.5], ["Total", "", 188], [], ["Source: Ann's survey", " 2024"]]
    source, table = opened([["Title"], NAMES, *PEOPLE[:4], NAMES, *PEOPLE[4:], *closing])
    assert table.height == 8
    assert source.decisions()[1:] == (
        "1 row was left out above the header, as a title or notes.",
        "The header is one row.",
        "1 row was left out for being empty.",
        "1 row was left out for repeating the header.",
        "3 rows were left out at the end, as totals or notes.",
    )


@pytest.mark.parametrize(
    "first", [["New York", "Ohio"] * 3, [f"2024/05/0{day} 9:00:00 AM EST" for day in range(1, 7)]]
)
def test_a_last_respondent_who_answered_nothing_is_kept(opened, first):
    last = first[0].replace("05/01", "06/01")
    _, table = opened([["a", "b", "c"], *([cell, "x", "y"] for cell in first), [last, "", ""]])
    assert table.height == 7


def test_a_column_with_no_name_is_not_lost(opened):
    _, table = opened([["id", "sex", "", "region", "car"], *PEOPLE])
    assert (table.columns[2], table.height) == ("column_3", 8)


def test_a_remark_in_the_margin_is_left_out_and_counted(opened):
    source, table = opened([[*NAMES, ""], [*PEOPLE[0], "check"], *([*p, ""] for p in PEOPLE[1:])])
    assert table.shape == (8, 5)
    assert source.decisions()[-1] == "Cells past the last named column were left out, in 1 row."


def test_surveymonkey(opened):
    source, table = opened(
        [
            ["Respondent ID", "Sex", "Which pets?", "", "", "Party", "", "Why?"],
            ["", "Response", "Cat", "Dog", "Fish", "Response", "Other", "Open-Ended Response"],
            *([900 + n, "f", "Cat", "", "Fish", "Left", "", f"as {n}"] for n in range(3)),
        ]
    )
    pets = [f"Which pets? - {pet}" for pet in ("Cat", "Dog", "Fish")]
    assert table.columns == ["Respondent ID", "Sex", *pets, "Party", "Party - Other", "Why?"]
    assert table.row(0) == ("900", "f", "Cat", None, "Fish", "Left", None, "as 0")
    assert source.column("dog").name == pets[1]


@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        (["Sex", "Party"], ["Response", "Response"], ["Sex", "Party"]),
        (["ID", "Rate", ""], ["", "Bus", "Tram"], ["ID", "Rate - Bus", "Rate - Tram"]),
        (
            ["ID", "Began", "IP", "Rate", "", "", ""],
            ["", "", "", "Bus", "Tram", "Car", "Ship"],
            ["ID", "Began", "IP", *(f"Rate - {way}" for way in ("Bus", "Tram", "Car", "Ship"))],
        ),
        (["start", "sex", "age"], ["", "#sex", "#age +years"], ["start", "sex", "age"]),
        (["StartDate", "EndDate", "Q1"], ["Start Date", "End Date", "Sex"], None),
    ],
)
def test_other_headers_of_two_rows(opened, upper, lower, names):
    _, table = opened([upper, lower, *([f"a{n}", *"bcdefg"][: len(upper)] for n in range(3))])
    assert (table.columns, table.height) == (names or upper, 3)


def test_both_columns_of_one_name_can_be_named(tmp_path):
    path = qualtrics(tmp_path / "s.csv", ("Q2", "A car?", ["Yes"]), ("Q2", "Region", ["North"]))
    keys = "[variables.Q2__1]\n[variables.place]\ncolumn = 'region'"
    rows = load(path, keys, "where = \"Q2__2 = 'north'\"").rows
    assert rows.select("Q2__1", "place").row(0) == ("Yes", "North")
    with pytest.raises(
        InputError, match=r'2 columns "Q2"\. Name one of "Q2__1" \(A car\?\), "Q2__2'
    ):
        load(path, "[variables.Q2]")


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "cells",
    [
        ["1", "1,2", "2", "2,4", "1,10"],
        ["1,2", "1,3", "2,3"],
        ["3,1", "1", "3", "2,1", "2"],
        ["1", "2", "1,99", "2,99", "99"],
        ["0", "0,1", "1", "0,2", "2"],
        ["1", "1,5", "5", "2,5", "2", "3,4"],
        ["1", "1 100", "2 101", "100", "2"],
        ["101 102", "101", "102", "103"],
        ["1 2", "1 100"],
        ["10.100.100.101", "172.116.200.100"],
        ["10.100.100.101", "10.0.0.1", "192.168.1.20"],
    ],
)
def test_ticked_boxes_and_addresses_are_never_numbers(tmp_path, cells, separator):
    assert column(tmp_path, cells, separator) == cells


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,75", "1,8", "1,62", "2"], ["1.75", "1.8", "1.62", "2"]),
        (["1,5", "2", "2,5", "1", "5"], ["1.5", "2", "2.5", "1", "5"]),
        (["1,3", "2", "3,3", "1", "3"], ["1.3", "2", "3.3", "1", "3"]),
        (["0,5", "1", "0,8"], ["0.5", "1", "0.8"]),
        (["72,5", "80,1", "65"], ["72.5", "80.1", "65"]),
        (["1 200", "200", "2 500", "500"], ["1200", "200", "2500", "500"]),
        (["1 200 300", "950"], ["1200300", "950"]),
    ],
)
def test_numbers_are_never_ticked_boxes(tmp_path, cells, numbers):
    assert column(tmp_path, cells, ";") == numbers


def test_other_columns_settle_what_could_be_either(tmp_path):
    assert column(tmp_path, ["1,3", "2,7"], ";", w=["0,63", "1,2"]) == ["1.3", "2.7"]
    assert column(tmp_path, ["1,3", "1", "3"], ";", w=["0,63"] * 3) == ["1,3", "1", "3"]
    assert column(tmp_path, ["4,1", "7,2", "1"]) == ["4,1", "7,2", "1"]
    assert column(tmp_path, ["4,1", "7,2", "1"], ";") == ["4.1", "7.2", "1"]
    assert column(tmp_path, ["1,200", "200", "2,500", "500"]) == ["1200", "200", "2500", "500"]
    assert column(tmp_path, ["31,77"], ";", **{"x/31": [1]}) == ["31,77"]
    path = write_columns(tmp_path / "s.csv", x=["1", "2", "1,2"], n=range(3))
    with pytest.raises(InputError, match='read as numbers, but holds "1,2"'):
        load(path, "[variables.x]\nrange = [1, 4]")


@given(st.lists(st.sets(st.integers(1, 12), min_size=1, max_size=3), min_size=1, max_size=30))
def test_any_ticks_under_a_question_that_asks_for_them(tmp_path_factory, ticks):
    cells = [",".join(map(str, sorted(boxes))) for boxes in ticks]
    path = tmp_path_factory.getbasetemp() / "ticks.csv"
    qualtrics(path, ("Q1", "Which? Select all that apply", cells), ("Q2", "Car?", cells))
    assert open_source(path).read(["Q1"])["Q1"].to_list() == cells


def test_replies_come_back_unaltered(tmp_path):
    texts = [" 1,000", "7,5", "1.234", "a\r\nb", '"Yes"', "Total"]
    rows = [[n, text, text, f"0,{n}"] for n, text in enumerate(texts)]
    path = tmp_path / "s.csv"
    path.write_bytes(as_text([["unit", "text", "vote", "probability"], *rows], ";").encode())
    table = read_table(path)
    assert table["text"].to_list() == table["vote"].to_list() == texts
    assert table["probability"].to_list() == [f"0.{n}" for n in range(6)]


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('a,b\n1,5" tall\n2,6" tall\n', ['5" tall', '6" tall']),
        ('a, b\n1, "x, y"\n2, z\n', ["x, y", "z"]),
        ("a, b\n1, x\n", ["x"]),
        ('a,b\r1,"x\ry"\r2,z', ["x\ny", "z"]),
        ("a,b\r\n1,x\n2,y\r\n", ["x", "y"]),
        ("a,b,c\n1,x;y\n2,y;z\n", ["x;y", "y;z"]),
        ("a,b\n1,x,,\n2\n", ["x", None]),
    ],
)
def test_irregular_text(tmp_path, text, cells):
    (tmp_path / "s.csv").write_bytes(text.encode())
    assert read_table(tmp_path / "s.csv")["b"].to_list() == cells


def test_a_faulty_row_is_named_by_its_line(tmp_path):
    (tmp_path / "s.csv").write_text('Title\n\na,b,c\n1,"x\ny",z\n2,x,z\n3,x,y,z\n4,x,z\n')
    with pytest.raises(InputError, match="line 7: the row has 4 cells, but the header has 3"):
        read_table(tmp_path / "s.csv")


def test_the_readings_reach_the_audit_and_quote_no_one(tmp_path):
    rows = [["band", "income", "zip"], ["3-9", "1.200,50", "02124"], ["19-Oct", "7,25", "10001"]]
    (tmp_path / "s.csv").write_bytes(as_text([*rows, ["Noté by Ann"]], ";").encode("cp1252"))
    survey = load(tmp_path / "s.csv", "[variables]\nband = {}\nincome = {}\nzip = {}")
    assert survey.audit.readings == (
        "The file was read as Windows-1252 text, with semicolons between the cells.",
        "The header is one row.",
        "1 row was left out at the end, as totals or notes.",
        "A comma was read as the decimal mark, and any point or space as parting thousands, in "
        '"income".',
        'In "band", bands that a spreadsheet had turned into dates were restored, in 1 cell.',
        '"zip" has codes with leading zeros, so it was kept as text.',
    )


@given(
    st.lists(st.lists(st.text('a"\n\r, ', max_size=5), max_size=2), min_size=1, max_size=8),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_rows_of_any_length_and_quoting_are_what_was_written(tmp_path_factory, rows, quoting):
    """Each row ends in a filled cell, as in a file that leaves empty ends out."""
    rows = [[str(n), *cells[:-1], *(f"{c}z" for c in cells[-1:])] for n, cells in enumerate(rows)]
    path = tmp_path_factory.getbasetemp() / "ragged.csv"
    text = as_text([["unit", "text", "reply"], *rows], quoting=quoting, lineterminator="\r\n")
    path.write_bytes(text.encode())
    assert read_table(path).rows() == [tuple(c or None for c in [*r, "", ""][:3]) for r in rows]
