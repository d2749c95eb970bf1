import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from doxa.errors import InputError
from doxa.studies.config.variables import Variable
from doxa.studies.data.missing_codes import odd_numbers
from doxa.studies.data.readers.non_answers import is_non_answer, non_answers
from tests.data.files import load, write_columns

AGES = list(range(18, 90))


@pytest.fixture
def code(tmp_path):
    """The survey of one variable, x, from a CSV file or, given labels, from an SPSS file."""

    def code(cells, keys="", labels=None, declared=()):
        if labels is None:
            path = write_columns(tmp_path / "s.csv", n=range(len(cells)), x=cells)
        else:
            pyreadstat.write_sav(
                pd.DataFrame({"x": cells}),
                str(path := tmp_path / "s.sav"),
                variable_value_labels={"x": labels},
                missing_ranges={"x": list(declared)} if declared else None,
            )
        return load(path, f"[variables.x]\n{keys}")

    return code


def cells(survey):
    return survey.rows["x"].to_list()


def test_codes_match_however_they_are_spelt(code):
    survey = code(["1", "1.0", "1 ", "01", "2", "7", ""], "values = { 1 = 'a', '2.0' = 'b' }")
    assert cells(survey) == ["a", "a", "a", "a", "b", None, None]
    assert survey.audit.missing["x"] == {"7": 1, "empty": 1}


def test_text_matches_in_any_case(code):
    survey = code(["MALE", "Female.", "Ｍale"], "values = { male = 'm', FEMALE = 'f' }")
    assert cells(survey) == ["m", "f", "m"]


def test_an_export_of_labels_reads_like_one_of_codes(code):
    assert cells(code(["Yes", "NO"], "values = { 1 = 'yes', 2 = 'no' }")) == ["yes", "no"]


def test_keys_may_be_the_files_labels(code):
    labels = {1: "Yes", 2: "No", 8: "Refused"}
    assert cells(code([1, 2, 8], "values = { YES = 'y', no = 'n' }", labels)) == ["y", "n", None]
    assert cells(code([1, 2, 8], "missing = ['refused']", labels)) == ["Yes", "No", None]


def test_missing_comes_before_recode(code):
    keys = "range = [0, 100]\nmissing = [98, 100]\nrecode = { 97 = 100 }"
    assert cells(code([50, 97, 98, 100, 998], keys)) == [50, 100, None, None, None]


def test_a_text_column_takes_its_own_words(code):
    survey = code(["10-19", "3-9", "None", "none", "None", "NA"])
    assert survey.measures["x"].options == ("3-9", "10-19", "None")
    assert cells(survey)[3:] == ["None", "None", None]


def test_na_is_an_answer_where_the_study_says_so(code):
    assert cells(code(["NA", "EU"], "values = { NA = 'America', EU = 'Europe' }"))[0] == "America"


def test_options_are_the_files_labels_less_its_missing_codes(code):
    labels = {1: "Yes", 2: "No", 3: "Maybe", 7: "Not home", 8: "Don't know"}
    survey = code([1, 2, 7], labels=labels, declared=[7])
    assert survey.measures["x"].options == ("Yes", "No", "Maybe")
    assert survey.audit.missing["x"] == {'7 "Not home"': 1}


def test_a_declared_range_of_missing_codes_holds_inside_the_studys_range(code):
    survey = code([30, 97, 99], "range = [0, 100]", {}, [{"lo": 97, "hi": 99}])
    assert cells(survey) == [30, None, None]


def test_stata_extended_missing_values(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"x": [30, "d", None]}, dtype=object),
        str(tmp_path / "s.dta"),
        missing_user_values={"x": ["d"]},
        variable_value_labels={"x": {"d": "DK"}},
    )
    survey = load(tmp_path / "s.dta", "[variables.x]")
    assert cells(survey) == [30, None, None]
    assert survey.audit.missing["x"] == {'.d "DK"': 1, "empty": 1}


def test_labels_at_the_ends_leave_a_number(code):
    assert cells(code([0, 15, 50, 85, 100], labels={0: "cold", 100: "warm"}))[:2] == [0, 15]


@pytest.mark.parametrize(
    ("column", "keys", "labels", "message"),
    [
        ([*AGES, 99], "", None, r"99 on row 73\. Add missing = \[99\]"),
        ([*AGES, 99], "bands = { all = [18, 99] }", None, r"missing = \[99\]"),
        ([*AGES, 99, -1], "quantiles = [0.5]\nmissing = [-1]", None, r"missing = \[-1, 99\]"),
        ([*AGES, 98], "range = [0, 100]", {98: "Don't know"}, r"missing = \[98\]"),
        ([*AGES, 998], "", {998: "Weiß nicht"}, r"missing = \[998\]"),
        ([*AGES, 990], "", {990: "some"}, r"missing = \[990\]"),
        ([*AGES, 991], "", {991: "some, 1+"}, r"missing = \[991\]"),
        ([*AGES, 555], "", {555: "never"}, r"missing = \[555\]"),
        ([*AGES, 1200, 995], "", {995: "many"}, r"missing = \[995\]"),
        ([*AGES, 9998], "", {9998: "1-99998 in range"}, r"missing = \[9998\]"),
        ([*range(9)], "", {7: "seven+", 8: "as many as they want"}, r"missing = \[8\]"),
        ([*AGES, 997], "", {997: "1,000 or more"}, r"recode = \{ 997 = 1000 \}"),
        ([1, 2, 9], "", {1: "Ja", 2: "Nein", 9: "Keine Angabe"}, r"missing = \[9\]"),
        ([0, 1, 2], "", {0: "IAP", 1: "Yes", 2: "No"}, r"missing = \[0\]"),
        ([-4, 1, 2], "", {-4: "Error", 1: "Yes", 2: "No"}, r"missing = \[-4\]"),
        ([0, 1, "NI"], "", None, r'missing = \["NI"\]'),
        (["Yes", "No", "Refused"], "", None, r'missing = \["Refused"\]'),
        ([1, 2, 4], "", {1: "Yes", 2: "No"}, "4 on row 3, for which the file has no label"),
        ([3, 4], "values = { 1 = 'a' }", None, "values lists 1, but .* 3, 4 on rows 1, 2"),
        (["Male", "Female"], "values = { Male = 'm', Femal = 'f' }", None, '"Female" on row 2'),
        ([*AGES, "3O"], "", None, '"3O" on row 73'),
        ([5, 6], "range = [18, 90]", None, "no row has an answer"),
        ([f"name {n}" for n in range(61)], "", None, "61 different texts"),
        ([29.5], "bands = { a = [18, 29], b = [30, 90] }", None, "29.5 on row 1 falls between"),
        ([20], "bands = { a = [18, 30], b = [30, 90] }", None, "both hold 30"),
        ([1, 1, 1, 2], "quantiles = [0.35, 0.65]", None, "leaves a class empty"),
        (["20-29", "2024-03-09"], "", None, "A spreadsheet has turned bands"),
    ],
)
def test_what_would_be_misread_stops_the_study(code, column, keys, labels, message):
    with pytest.raises(InputError, match=f"^variables.x: .*{message}"):
        code(column, keys, labels)


def test_a_study_may_say_that_an_odd_code_is_an_answer(code):
    assert cells(code([*AGES, 99], "range = [18, 99]"))[-1] == 99
    assert cells(code([*AGES, 99], labels={99: "99 or older"}))[-1] == 99
    assert cells(code([1, 8], "values = { 1 = 'y', 8 = 'unsure' }", {8: "DK"})) == ["y", "unsure"]


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ([*AGES, 989], {989: "989 or higher"}),
        ([*AGES, 95], {95: "over 94"}),
        ([*range(9)], {8: "eight or more"}),
        ([1, 2, 3, 4, 10], {1: "not at all", 10: "very"}),
        ([0, 30, 40, 50, 60, 100], {0: "cold", 100: "warm"}),
        ([12.5, *[97.8, 98.9, 99.0, 99.1] * 9], None),
    ],
)
def test_top_codes_and_the_ends_of_scales_are_answers(code, column, labels):
    assert cells(code(column, labels=labels)) == column


@pytest.mark.parametrize(
    ("numbers", "odd"),
    [
        ([*AGES, 98, 99], {98, 99}),
        ([*range(18, 98), *[99] * 9], {99}),
        ([*range(18, 99), 100, 101, *[99] * 9], {99}),
        ([*range(101), 998, 999, -9], {998, 999, -9}),
        ([1, 2, 3, 4, 5, 8, 9], {8, 9}),
        ([1, 2, 3, 4, 5, 7, 8, 9], {7, 8, 9}),
        ([*range(11), 77, 88, 99], {77, 88, 99}),
        ([-2, -1, 0, 1, 2, -9], {-9}),
        ([-1.5, -0.2, 0.4, -999], {-999}),
        ([1200.5, 48_000, 9_999_999], {9_999_999}),
        ([*[0, 50, 85, 95, 97] * 20, 98, 99], {98, 99}),
        ([0, *AGES], {0}),
        (range(1, 100), set()),
        (range(101), set()),
        (range(-5, 6), set()),
        (range(1, 10), set()),
        ([0, 1, 2, 3, 4, 5, 7], set()),
        ([21, 34, 50, 62, 75, 88], set()),
    ],
)
def test_odd_numbers(numbers, odd):
    assert odd_numbers(pd.Series(list(numbers), dtype=float).value_counts().to_dict()) == odd


def test_non_answers_are_told_from_answers():
    labels = ["iap", "DK,NA", "-8. Don’t know (FTF only)", "Inap, no partner", "(Refused)", "N/A"]
    assert all(map(is_non_answer, labels))
    answers = ["No", "None", "No religion", "Never", "Refugee", "Skipped a meal", "Nr. 5 bus"]
    assert not any(map(is_non_answer, answers))


def test_bands(code):
    survey = code([18, 29, 30, 5, ""], "bands = { young = [18, 29], old = [30, 90] }")
    assert cells(survey) == ["young", "young", "old", None, None]
    assert survey.measures["x"].ordered
    assert survey.audit.missing["x"] == {"in no band": 1, "empty": 1}


def test_bands_that_a_spreadsheet_made_dates_are_restored(code):
    damaged = ["20-29", "9-Mar", "Mar-09", "19-Oct", "Oct-19"]
    assert cells(code(damaged)) == ["20-29", "3-9", "3-9", "10-19", "10-19"]


@given(st.lists(st.integers(1, 3), min_size=21, max_size=41))
def test_quantiles_count_a_weight_as_that_many_people(tmp_path_factory, weights):
    numbers = np.arange(len(weights)) * 10 + 100
    path = write_columns(tmp_path_factory.getbasetemp() / "q.csv", x=numbers, w=weights)
    keys = "[variables.x]\nquantiles = [0.25, 0.75]\nvalues = { 1 = 'l', 2 = 'm', 3 = 'h' }"
    people = np.repeat(numbers, weights)
    low, high = (people[int(np.ceil(share * len(people))) - 1] for share in (0.25, 0.75))
    expected = ["l" if n <= low else "m" if n <= high else "h" for n in numbers]
    assert cells(load(path, keys, "weight = 'w'")) == expected


@pytest.mark.parametrize(
    "keys",
    [
        {"range": [90, 18]},
        {"quantiles": [35, 65]},
        {"values": {}},
        {"values": {"1": "a"}, "range": [1, 2]},
        {"quantiles": [0.5], "values": {"1": "low"}},
        {"says": "I am old."},
    ],
)
def test_keys_that_contradict_each_other(keys):
    with pytest.raises(ValidationError):
        Variable(**keys)


def test_the_gss_vote_stops_until_its_missing_codes_are_listed(reference):
    path = reference / "gss/GSS2018.dta"
    with pytest.raises(InputError, match=r"on 900 rows .* missing = \[0, 8, 9\]"):
        load(path, "[variables.pres16]")
    survey = load(path, "[variables.pres16]\nmissing = [0, 8, 9]")
    assert sum(survey.audit.missing["pres16"].values()) == 900


def test_real_declared_codes_and_thermometers(reference):
    ages = load(reference / "formats/gss_studentware.sav", "[variables.age]").rows["age"]
    assert (ages.max(), ages.null_count()) == (89, 6)
    survey = load(reference / "formats/nes1992_example.dta", "[variables.prebush]")
    assert survey.measures["prebush"].options is None


@pytest.mark.parametrize(
    "label",
    [
        "[VOL. DO NOT READ] Don't know/Refused",
        "(VOL.) Refused",
        "DO NOT READ: Don't know",
        "Refused [INTERVIEWER: probe once]",
        "(VOL) (Don't know)",
        "NA WHETHER REGISTERED",
        "KEINE ANGABE",
        "WEISS NICHT",
        "weiß nicht",
        "TNZ: SPLIT",
        "NICHT GENERIERBAR",
        "DATENFEHLER: MFN",
        "[-5] in Fragebogenversion nicht enthalten",
        "[-8] Frage in diesem Jahr nicht Teil des Frageprogramms",
        "Interview abgebrochen",
        "trifft nicht zu",
        "k.A.",
        "(NSP)",
        "Ne se prononce pas",
        "Non concerné(e)",
        "[Ne pas lire] Refus",
        "Non-réponse",
        "N.S.",
        "N.C.",
        "NS/NC",
        "(NO LEER) N.S., duda",
        "No sabe / No contesta",
        "998. (NO LEER) No sabe",
        "No recuerda",
        "CONSENT_REVOKED",
        "DATA_EXPIRED",
        "Not asked (NASK)",
        "[not completed]",
    ],
)
def test_the_non_answers_of_large_surveys_and_platforms(label):
    assert non_answers({label, "Yes", "No"}) == {label}


@pytest.mark.parametrize(
    ("labels", "found"),
    [
        (["(VOL) Both", "(NO LEER) Regular", "Other (don't know which)", "Keine"], []),
        (["No sabe leer ni escribir", "Ne sait pas lire", "Kein Abschluss", "NA beer"], []),
        (["trifft voll zu", "trifft eher nicht zu", "trifft nicht zu"], []),
        (["Trifft zu", "[-2] trifft nicht zu"], ["[-2] trifft nicht zu"]),
        (["NC", "NY", "SC", "TX", "Refused"], ["Refused"]),
        (["N.C.", "N.Y.", "N.J.", "S.C."], []),
        (["PP", "IU", "CC", "N.S.", "N.C."], ["N.S.", "N.C."]),
        (["Sí", "No", "NS", "NC"], ["NS", "NC"]),
        (["Split", "Zagreb"], []),
        (["ja", "Split", "keine Angabe"], ["Split", "keine Angabe"]),
        (["NI", "UNK", "Yes"], ["NI", "UNK"]),
    ],
)
def test_a_label_is_judged_beside_the_others(labels, found):
    assert non_answers(labels) == set(found)


def test_a_non_answer_that_no_one_gave_is_no_option(code):
    survey = code([1, 2], labels={1: "Ja", 2: "Nein", 3: "Teils", 4: "(nicht vorlesen) weiß nicht"})
    assert survey.measures["x"].options == ("Ja", "Nein", "Teils")


def test_codes_keep_their_leading_zeros_and_ids_do_not(tmp_path):
    zips = [f"{2124 + 150 * n:05}" for n in range(70)]
    path = write_columns(tmp_path / "s.csv", id=[f"{n:03}" for n in range(70)], x=zips)
    survey = load(path, "[variables.x]\nmissing = ['02274']", "id = 'id'")
    assert cells(survey) == [None if each == "02274" else each for each in zips]
    assert survey.measures["x"].options[:2] == ("02124", "02424")
    assert survey.rows["_unit"][7] == "7"
    assert cells(load(path, "[variables.x]", "where = 'x > 10000'"))[0] == "10074"


@pytest.mark.parametrize(
    ("name", "written", "keys", "values"),
    [
        ("x", ["007", "012"], "", ["007", "012"]),
        ("x", ["02124", "SW1A"], "", ["02124", "SW1A"]),
        ("state", ["06", "36"], "", ["06", "36"]),
        ("zip", ["02124", "2124"], "", ["02124", "02124"]),
        ("x", ["09", "35"], "", [9, 35]),
        ("x", ["007", "12"], "", [7, 12]),
        ("income", ["025000", "130000"], "", [25_000, 130_000]),
        ("x", ["025", "130"], "range = [0, 200]", [25, 130]),
    ],
)
def test_a_padded_quantity_is_still_a_number(tmp_path, name, written, keys, values):
    path = write_columns(tmp_path / "s.csv", n=[1, 2], **{name: written})
    assert cells(load(path, f"[variables.x]\ncolumn = '{name}'\n{keys}")) == values
