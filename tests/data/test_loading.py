import pytest

from doxa.errors import InputError
from tests.data.files import load, write_columns

VOTE = "[variables.vote]\nvalues = { 1 = 'a', 2 = 'b' }\n[variables.age]"


@pytest.fixture
def path(tmp_path):
    return write_columns(
        tmp_path / "s.csv",
        year=[2016, 2016, 2016, 2018, 2018, 2018],
        id=[1, 2, 3, 1, 2, 3],
        age=[9, 30, "NA", 40, 50, 60],
        sex=["F", "m", "f", "M", "F", "M"],
        vote=[1, 2, 1, "", 2, 1],
        stratum=[7, 7, 7, 8, 8, 8],
        psu=[1, 1, 2, 1, 2, 3],
        w=[1.5, 0, 1, 1, 2, 1],
        bad=[1, -1, "", 1, 1, 1],
    )


def units(survey):
    return survey.rows["_unit"].to_list()


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("age > 10", "2456"),
        ("AGE is null or id = 1", "134"),
        ("sex = 'f' -- women", "135"),
        ('"year" in (2018) and w > 1', "5"),
        ("true", "123456"),
    ],
)
def test_where(path, where, kept):
    survey = load(path, VOTE, f"where = '''{where}'''")
    assert units(survey) == list(kept)
    assert sum(survey.audit.dropped.values()) == 6 - len(kept)


def test_a_condition_cannot_reach_a_file(path):
    other = path.with_name("other.csv")
    for where in (
        f"exists (from read_csv('{path}'))",
        f"true; copy (select 1) to '{other}'",
        f"true) as boolean) from data; copy (select 1) to '{other}'; select cast((true",
        f"true) as boolean) from read_csv('{path}') union select cast((true",
    ):
        with pytest.raises(InputError, match=r"^data\.where: "):
            load(path, VOTE, f'where = "{where}"')
    assert not other.exists()


def test_the_design_is_counted_over_the_whole_file(path):
    survey = load(path, VOTE, "strata = 'stratum'\ncluster = 'psu'\nwhere = 'id = 1'")
    assert survey.strata.rows() == [(0, 2), (1, 3)]
    assert survey.rows["_cluster"].n_unique() == 2  # both are numbered 1 in the file
    assert load(path, VOTE, "where = 'id = 1'").strata.rows() == [(0, 6)]


def test_every_row_left_out_is_counted(path):
    survey = load(path, VOTE, "id = ['year', 'id']\nweight = 'w'\ncomplete = ['age']")
    assert units(survey) == ["2016-1", "2018-1", "2018-2", "2018-3"]
    assert list(survey.audit.dropped.values()) == [1, 1]
    assert survey.audit.missing["age"] == {'"NA"': 1}


def test_only_the_labelled_subsample_keeps_its_answers(path):
    rows = load(path, VOTE, "labelled = 'year = 2018'", ask=["vote"]).rows
    assert rows["_labelled"].to_list() == [False] * 3 + [True] * 3
    assert rows["vote"].to_list() == [None, None, None, None, "b", "a"]
    assert rows["age"].null_count() == 1


def test_a_random_subsample_is_the_same_each_time(tmp_path):
    path = write_columns(tmp_path / "s.csv", x=range(200))
    draws = [load(path, "[variables.x]", "labelled = 'random() < 0.5'").rows for _ in range(2)]
    assert draws[0].equals(draws[1])
    assert 70 < draws[0]["_labelled"].sum() < 130


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        ("id = 'id'", VOTE, "data.id: .* 1 on rows 1, 4; 2 on rows 2, 5"),
        ("id = 'vote'", VOTE, "data.id: .* missing on row 4"),
        ("weight = 'bad'", VOTE, "data.weight: .* missing on row 3"),
        ("weight = 'bad'\nwhere = 'id < 3'", VOTE, "data.weight: .* -1 on row 2"),
        ("strata = 'vote'", VOTE, "data.strata: .* missing on row 4"),
        ("where = 'yaer = 1'", VOTE, 'data.where: s.csv has no column "yaer". Did you mean "year"'),
        ("where = 'year = 1'", VOTE, "data.where: no row is left"),
        ("where = 'year ='", VOTE, "data.where: .* is not a SQL condition"),
        ("where = 'count(*) > 1'", VOTE, "data.where: .* for each row"),
        ("where = \"vote = 'a'\"", VOTE, "data.where: .* codes, not their labels"),
        ("labelled = 'false'", VOTE, "data.labelled: no row"),
        ("complete = 'aeg'", VOTE, 'data.complete: .* Did you mean "age"'),
        ("", "[variables.aged]", 'variables.aged.column: .* Did you mean "age"'),
        ("", "[variables._unit]", 'variables._unit: a name cannot start with "_"'),
    ],
)
def test_an_error_names_the_key_and_the_rows(path, data, keys, message):
    with pytest.raises(InputError, match=f"^{message}"):
        load(path, keys, data)
