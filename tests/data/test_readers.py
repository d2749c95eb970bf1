from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.errors import InputError
from doxa.studies.data.readers import canonical, delimited, open_source, read_table, source
from tests.data.files import KEYS, SAVERS, as_text, load, respondents, write_workbook


def table(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, "utf-8")
    return read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("name", SAVERS)
def test_every_way_of_saving_gives_the_same_survey(tmp_path, name):
    rows = respondents()
    SAVERS[name](tmp_path / name, rows)
    survey = load(tmp_path / name, KEYS, "id = 'id'\nweight = 'weight'")
    assert survey.rows.select("_unit", "_weight", "age", "region", "vote").rows() == [
        (str(id_), weight, None if age == 99 else age, region, {1: "Left", 2: "Right"}.get(vote))
        for id_, weight, age, _, region, vote in rows
    ]
    incomes = load(tmp_path / name, "[variables.income]").rows["income"]
    assert incomes.to_list() == [row[3] for row in rows]


@pytest.mark.parametrize("ending", ["xls", "xlsm", "ods"])
def test_other_workbooks_read_as_xlsx_does(tmp_path, ending):
    """LibreOffice 7.4 made these from titled.xlsx: `soffice --headless --convert-to ENDING`."""
    SAVERS["titled.xlsx"](tmp_path / "titled.xlsx", respondents())
    converted = Path(__file__).with_name("workbooks") / f"titled.{ending}"
    keys = f"{KEYS}[variables.dollars]\ncolumn = 'income'", "id = 'id'\nweight = 'weight'"
    assert load(converted, *keys).rows.equals(load(tmp_path / "titled.xlsx", *keys).rows)


def test_spss_portable_files_keep_their_labels(tmp_path):
    frame, labels = pd.DataFrame({"VOTE": [1.0, 2.0]}), ["How did you vote?"]
    pyreadstat.write_por(frame, str(tmp_path / "s.por"), column_labels=labels)
    survey = load(tmp_path / "s.por", "[variables.vote]")
    assert survey.rows["vote"].to_list() == [1, 2]
    assert survey.measures["vote"].label == "How did you vote?"


def test_a_label_loses_the_code_that_it_repeats(tmp_path):
    labels = {1: "1. Male", 2: "2_female", 3: "(3) Other", 4: "4-5 times", 5: "7. Days"}
    path = tmp_path / "s.dta"
    pyreadstat.write_dta(pd.DataFrame({"x": [1]}), str(path), variable_value_labels={"x": labels})
    found = open_source(path).column("x").values
    assert list(found.values()) == ["Male", "female", "Other", "4-5 times", "7. Days"]


def test_stata_text_may_be_in_either_encoding(tmp_path):
    path = tmp_path / "s.dta"
    pyreadstat.write_dta(pd.DataFrame({"âge": ["Zürich", "it#s"]}), str(path))
    path.write_bytes(path.read_bytes().replace(b"it#s", b"it\x92s"))
    assert read_table(path)["âge"].to_list() == ["Zürich", "it’s"]


def test_stata_single_precision_reads_as_typed(tmp_path):
    pd.DataFrame({"x": [0.1, 123456792]}, dtype="float32").to_stata(tmp_path / "s.dta")
    assert canonical(read_table(tmp_path / "s.dta")["x"]).to_list() == ["0.1", "123456792"]


def test_a_stated_encoding_is_used(tmp_path):
    (tmp_path / "t.csv").write_bytes("город\nОмск\n".encode("cp1251"))
    assert open_source(tmp_path / "t.csv", encoding="cp1251").read(["город"]).item() == "Омск"


@given(st.decimals(-(10**22), 10**22, places=4), st.integers(0, 2), st.integers(0, 2))
def test_every_spelling_of_a_number_is_one_code(number, zeros, spaces):
    sign, digits = "-" * (number < 0), f"{abs(number):f}"
    spelled = f"{' ' * spaces}{sign}{'0' * zeros}{digits}{'0' * zeros}{' ' * spaces}"
    assert canonical(pl.Series([spelled])).item() == f"{Decimal(sign + digits).normalize():f}"


def test_codes_that_are_not_plain_numbers():
    cells = ["1e+05", "12e3", "R_aB", " ", ".5", "-0.0", "1.", "+2", "e\u0301", ".d", "100"]
    codes = ["100000", "12e3", "R_aB", None, "0.5", "0", "1", "2", "é", ".d", "100"]
    assert canonical(pl.Series(cells)).to_list() == codes


@given(
    st.lists(st.text(' ab"\n;,\t|é’€', max_size=8).map("x{}x".format), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
)
def test_any_text_comes_back_as_written(tmp_path_factory, texts, separator, encoding):
    path = tmp_path_factory.getbasetemp() / "replies.csv"
    rows = [["unit", "question", "text"], *([n, "vote", text] for n, text in enumerate(texts))]
    path.write_bytes(as_text(rows, separator).encode(encoding))
    assert read_table(path)["text"].to_list() == texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n1.234;0,5\n", "1234"),
        ("a;b\n1.234;0.5\n", "1.234"),
        ("a;b\n1,234;0,5\n", "1.234"),
        ('a,b\n"1,234",1\n', "1234"),
        ("a;b\n1 234,5;1\n", "1234.5"),
        ("a;b\n1,2,3;1\n", "1,2,3"),
    ],
)
def test_the_file_shows_what_a_point_or_comma_means(tmp_path, text, expected):
    assert table(tmp_path, text)["a"].item() == expected


def test_lists_of_ticked_boxes_are_not_decimals(tmp_path):
    assert table(tmp_path, 'a,b\n"1,2",x\n"1,2,3",x\n')["a"].to_list() == ["1,2", "1,2,3"]
    write_workbook(tmp_path / "s.xlsx", data=[["boxes", "weight"], ["1,2", 1.234]])
    assert read_table(tmp_path / "s.xlsx")["weight"].item() == "1.234"
    assert table(tmp_path, 'boxes,weight\n"1,2",1.234\n').row(0) == ("1,2", "1.234")


def test_row_names_from_r_do_not_hide_the_header(tmp_path):
    assert table(tmp_path, ",file,age\n0,a.jpg,3\n1,b.jpg,4\n").columns == ["file", "age"]


def test_a_first_respondent_who_refused_everything_is_kept(tmp_path):
    assert table(tmp_path, "a,b\nRefused,DK\n" + "1,2\n" * 9).height == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv is empty"),
        ("a;b\n1.234;2\n", 'column "a", row 1: "1.234" could be a decimal or'),
        ("a,b,c,d\n1,2,3,4\n1,2,x,y,4\n", "line 3: the row has 5 cells, but the header has 4"),
        ("a,b,c\n1,2,\n1,2\n", "line 3: the row has 2 cells"),
        ('a,b\n1,"open\n2,x\n', "line 2: a quotation mark"),
        ("a,b\n\0\0", "not a text table"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, text)


@pytest.mark.parametrize("ending", ["sav", "dta", "por", "sas7bdat", "xpt", "xlsx", "parquet"])
def test_a_damaged_file_is_bad_input(tmp_path, ending):
    (tmp_path / f"s.{ending}").write_bytes(b"not what its name says" * 40)
    with pytest.raises(InputError, match=f"s.{ending} cannot be read"):
        read_table(tmp_path / f"s.{ending}")


def test_a_workbook_of_several_tables_needs_its_sheet_named(tmp_path):
    write_workbook(tmp_path / "s.xlsx", one=[["a", "b"], [1, 2]], two=[["a", "b"], [3, 4]])
    with pytest.raises(InputError, match="several sheets: one, two"):
        read_table(tmp_path / "s.xlsx")
    assert load(tmp_path / "s.xlsx", "[variables.a]", "sheet = 'Two'").rows["a"].item() == 3


@pytest.mark.parametrize(
    ("module", "limit"),
    [(source, "MAX_ROWS"), (source, "MAX_COLUMNS"), (delimited, "MAX_MEGABYTES")],
)
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, -1)
    with pytest.raises(InputError, match="past the limit"):
        table(tmp_path, "a,b\n1,2\n")


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("formats/GSS2018_cp1252_subset.dta", (1426, 1065)),
        ("formats/better_sample_survey_masked.csv", (10, 59)),
        ("formats/gss_studentware.sav", (1473, 22)),
        ("formats/nes1992_example.dta", (2487, 46)),
        ("gss/GSS2018.dta", (2348, 1064)),
        ("gss/gss_2016_2018_extract.csv", (5215, 34)),
    ],
)
def test_real_files_open_with_no_option(reference, name, shape):
    found = open_source(reference / name)
    assert (found.read([found.columns[0].name]).height, len(found.columns)) == shape


@given(st.lists(st.none() | st.text("0159.-+e \u2212a", max_size=6)))
def test_the_cells_that_are_spared_respelling_need_none(written):
    cells = pl.Series("cells", written, pl.String)
    respelt = cells.to_frame().select(canonical(pl.col("cells")))[:, 0]
    assert canonical(cells).to_list() == respelt.to_list()
