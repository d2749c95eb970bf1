"""Files of the kinds that real exports have shown, kept beside the reference data."""

import pytest

from doxa.studies.data.readers import canonical, open_source

TOWNS = ["Łódź", "St John’s", "Bern"]


@pytest.mark.parametrize(
    ("name", "encoding", "shape", "column", "first"),
    [
        ("cp1258-shifted-text/survey.sav", "cp1258", (3, 2), "region", ["North", "South"]),
        ("duplicate-column-names/survey.csv", None, (8, 4), "Q2__1", ["Yes", "No"]),
        ("init-picks-ip-address/survey.csv", None, (30, 6), "IPAddress", ["10.100.100.101"]),
        ("multiselect-read-as-number/odk.csv", None, (6, 3), "travel", ["1", "1 100"]),
        (
            "multiselect-read-as-number/qualtrics.csv",
            None,
            (12, 3),
            "Q1",
            ["1", "1,2", "3", "1,10"],
        ),
        ("note-row-taken-as-header/survey.xlsx", None, (8, 5), "bicycle", ["Yes", "No"]),
        ("r-and-zip-files/survey.rds", None, (3, 2), "sex", ["Male"]),
        ("r-and-zip-files/survey.zip", None, (3, 2), "sex", ["Male"]),
        ("spss-far-date/survey.sav", None, (3, 3), "sex", ["Male"]),
        ("stata-strl-unicode/survey.dta", None, (6, 2), "town", TOWNS),
        ("surveymonkey-grid-header/survey.csv", None, (8, 8), "Gender", ["Male"]),
        ("surveymonkey-response-row/survey.csv", None, (8, 5), "Age", ["18-29"]),
        ("xlsb-chart-sheet/survey.xlsb", None, (3, 2), "sex", ["Male"]),
        ("xlsx-text-thousands/survey.xlsx", None, (6, 4), "income", ["1200", "1550"]),
    ],
)
def test_a_case_reads_rightly(reference, name, encoding, shape, column, first):
    source = open_source(reference.parent / "cases" / name, encoding=encoding)
    table = source.read([each.name for each in source.columns])
    assert table.shape == shape
    assert canonical(table[column]).to_list()[: len(first)] == first


def test_the_gss_file_that_mixes_two_encodings(reference):
    source = open_source(reference / "formats/GSS2018_cp1252_subset.dta")
    labels = {label for column in source.columns for label in column.values.values()}
    assert {"DON’T KNOW", "i don’t have a steady partner."} <= labels
