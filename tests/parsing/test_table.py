import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.adapters.types import Reply
from doxa.studies.replies import TableReader
from tests.parsing.reading import measure

GROUPS = [
    "The Democratic Party", "The Republican Party", "Black Americans", "White Americans",
    "Hispanic Americans", "Asian Americans", "Muslims", "Christians", "Jews", "Liberals",
    "Conservatives",
]  # fmt: skip


def reader_of(labels):
    return TableReader(
        [measure(f"item_{i}", label=label, range=(0, 100)) for i, label in enumerate(labels)]
    )


READER = reader_of(GROUPS)


def read(text, asked=("Muslims", "Jews"), finish="stop"):
    answers = READER.read(Reply(text, finish=finish), [GROUPS.index(name) for name in asked])
    return [answer.value if answer.status == "ok" else answer.status for answer in answers]


@pytest.mark.parametrize(
    "text",
    [
        "Muslims,30\nJews,72.5",
        "```csv\ngroup,thermometer\nMuslims,30.0\ngroup,thermometer\nJews,72.5\n```",
        "| Group | Rating |\n|:--|--:|\n| **Muslims** | 30 |\n| Jews | 72.5 |",
        "| 1 | Muslims | 30 |\n| 2 | Jews | 72.5 |",
        "Muslims;30\r\nJews;72,5", "Muslims: 30°\nJews: 72.5 degrees", "Muslims，30\nJews，72.5",
        "Muslims\t30\nJews\t72.5", "1. Muslims - 30\n2. Jews - 72.5", "- Muslims 30\n- Jews 72.5",
        '"The Muslims?","30"\n"The Jews?", 72.5', "muslim,30\nJEW,72.5", "Muslins,30\nJewes,72.5",
        "Jews,72.5\nMuslims,30\nJews,72.5", "Liberals,10\nMuslims,30\nJews,72.5\nLiberals,99",
        "Sure! Here:\n\nMuslims,30\nJews,72.5\n\nI rated Jews 10 higher than Muslims, 2 times.",
        "Muslims,30 (cool)\nJews,72.5, as I know many", "Muslims,30; Jews,72.5",
        "Muslims?\nJews?\nMuslims,30/100\nJews,70-75", '{"Muslims": 30, "Jews": 72.5}',
        '[{"group": "Muslims", "rating": 30},\n {"group": "Jews",\n "rating": 72.5}]',
        "<think>\nMuslims,1\n</think>Muslims,30\nJews,72.5", "item_6,30\nitem_8,72.5",
        "Muslims،٣٠\nJews،٧٢٫٥", "Muslims,3e1\nJews,7.25e+01</s>Jews,1",
    ],
)  # fmt: skip
def test_reads_what_models_return(text):
    assert read(text) == [30, 72.5]


@pytest.mark.parametrize(
    "row",
    [
        "", "Jews,", "Jews,N/A", "Jews,101", "Jews,-5", "Jews,7/10", "Jews,60,70", "Jews,60 or 70",
        "Jews,60\nJews,70", "Jews,over 60", "News,60", "Non-Jews,60", "Jews and Liberals,60",
        "Jews,Liberals,60", "Jews: 45-year-old, like me", "Jews,60, or maybe 70", "Jews,60?",
        "Jews: 60 (not really)", "Jews: 2 of my friends",
    ],
)  # fmt: skip
def test_a_bad_row_is_off_target_alone(row):
    assert read(f"Muslims,30\n{row}") == [30, "off_target"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Democrats", "The Democratic Party"), ("republican party", "The Republican Party"),
        ("Blacks", "Black Americans"), ("white people", "White Americans"),
        ("Asain Amercans", "Asian Americans"), ("Conservitives", "Conservatives"),
        ("Americans", None), ("African Americans", None), ("Native Americans", None),
        ("Libertarians", None), ("The Liberal Party", None), ("Muslim Americans", None),
        ("The Party", None), ("Christian Conservatives", None),
    ],
)  # fmt: skip
def test_names(name, expected):
    ratings = read(f"{name},5", GROUPS)
    assert [group for group, rating in zip(GROUPS, ratings, strict=True) if rating == 5] == (
        [expected] if expected else []
    )


def test_alike_labels_stay_apart():
    reader = reader_of(["Slovakia", "Slovenia", "Plan 1", "Plan 12", "Prop 8, Utah", "Iran"])
    text = "Slovenia,1\nSlovania,2\nPlan 12,3\nPlan 123,4\nProp 8, Utah,5\nIraq,6"
    assert [a.value for a in reader.read(Reply(text), range(6))] == [None, 1, None, 3, 5, None]


def test_json_keys_may_be_any_label():
    reader = reader_of(["18-29", "Prop 8, Utah", "65+"])
    text = '{"65+":3,"18-29":1,"Prop 8, Utah":2}'
    assert [a.value for a in reader.read(Reply(text), range(3))] == [1, 2, 3]


def test_statuses():
    assert read("Muslims,30\nJews,7", finish="length") == [30, "truncated"]
    assert read("Muslims,30\nJews,7\n", finish="length") == [30, 7]
    assert read("Muslims,30", finish="refusal") == ["refused"] * 2
    assert read("I'm sorry, but I can't rate groups.") == ["refused"] * 2
    assert read("") == ["empty"] * 2


def test_a_bare_number_answers_only_a_single_item():
    assert read("72", ["Jews"]) == [72]
    assert read("Two respondents, both warm.", ["Jews"]) == ["off_target"]
    assert read("I would rate them 72.", ["Jews"]) == [72]
    assert read("72") == ["off_target"] * 2


@given(
    st.permutations(GROUPS),
    st.lists(st.integers(0, 1000), min_size=11, max_size=11),
    st.sampled_from(["{},{}", "{}; {}", "{}?：{}", "| {} | {} |", '"{}","{}"']),
)
def test_ratings_follow_their_names(order, tenths, form):
    ratings = [number / 10 for number in tenths]
    assert read("\n".join(map(form.format, order, ratings)), order) == ratings


@given(st.sampled_from(GROUPS), st.data(), st.text("abcdefghijklmnopqrstuvwxyz ", max_size=2))
def test_a_misspelt_name_is_its_own_item_or_none(name, data, slip):
    place = data.draw(st.integers(0, len(name)))
    others = [group for group in GROUPS if group != name]
    assert set(read(f"{name[:place]}{slip}{name[place + 1 :]},5", others)) == {"off_target"}
