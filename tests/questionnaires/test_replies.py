"""Reading a reply to many questions, and a list of ticks."""

import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.adapters.types import Reply
from doxa.planning.preparation import prepare
from doxa.studies.config.study_file import load_study
from doxa.studies.replies.items import split_items
from doxa.studies.replies.marks import letters
from doxa.studies.replies.several import TickReader
from tests.surveys import table

FORMS = [
    "Q{}: {}",
    "{}. {}",
    "({}) {}",
    "**Q{}:** {}",
    "Question {} - {}",
    "| Q{} | {} |",
    "- {}) {}",
]
OPTIONS = ["TV", "Radio", "Papers, or magazines", "Friends and family"]
TICKS = TickReader({option: option for option in OPTIONS}, "ABCD", "none")


def texts(reply, asked, **keys):
    parts = split_items(Reply(reply), asked, **keys)
    return {number: [part.text for part in own] for number, own in parts.items()}


@given(
    st.lists(
        st.sampled_from(["A", "B. Agree", "3", "2. No", "7.5", "A, C"]), min_size=2, max_size=60
    ),
    st.sampled_from(FORMS),
    st.sampled_from(["\n", "\n\n", "\r\n"]),
)
def test_each_answer_goes_to_its_question(answers, form, gap):
    lines = [form.format(*pair) for pair in enumerate(answers, 1)]
    reply = f"Here are my answers:{gap}{gap.join(lines)}\n\nI hope that this helps."
    wanted = {number: [answer] for number, answer in enumerate(answers, 1)}
    assert texts(reply, list(wanted)) == wanted


@pytest.mark.parametrize(
    ("reply", "asked", "wanted"),
    [
        ("Q1: A, Q2: B", [1, 2], {1: ["A"], 2: ["B"]}),
        ("Q2: B\nQ1: A", [1, 2], {1: ["A"], 2: ["B"]}),
        ("Q1: A\nQ1: B", [1, 2], {1: ["A", "B"]}),
        ('```json\n{"Q1": "A", "Q2": 5}\n```', [1, 2], {1: ["A"], 2: ["5"]}),
        ("Q1: Why?\n\nB\n\nQ2: C", [1, 2], {1: ["Why?\nB"], 2: ["C"]}),
        # These are the options' own marks, and not the questions'.
        ("3. Agree\n1. Disagree\n2. Unsure", [1, 2, 3], {}),
        ("1. Yes\n2. No\n2. No", [1, 2, 3], {}),
        ("a. Yes\nb. No", [1, 2], {}),
        ("Q1: A\nQ2: B", [2, 5], {}),
    ],
)
def test_no_answer_is_given_to_another_question(reply, asked, wanted):
    assert texts(reply, asked) == wanted


@given(st.text("Q12.:()ab\n *|", max_size=80))
def test_no_part_holds_what_the_reply_does_not(reply):
    for own in texts(reply, [1, 2], lettered=True).values():
        assert all(text in reply for text in own)


@given(
    st.permutations(OPTIONS),
    st.sets(st.integers(0, 3), min_size=1),
    st.sampled_from(["{mark}", "{label}", "{mark}. {label}", "({mark})", "{mark} ({label})"]),
    st.sampled_from([", ", " and ", "\n", "; ", "\n- "]),
)
def test_ticks_are_read_in_the_order_shown(order, places, form, between):
    reply = between.join(form.format(mark="ABCD"[p], label=order[p]) for p in places)
    assert TICKS.read(Reply(reply), order) == {order[place] for place in places}


@pytest.mark.parametrize(
    ("reply", "wanted"),
    [
        ("None.", set()),
        ("I would choose A and B.", {"TV", "Radio"}),
        ("Answer: A, B\n\nI watch a lot.", {"TV", "Radio"}),
        ('{"answer": []}', set()),
        ("A but not B", None),
        ("A or B", None),
        ("A-C", None),
        ("A. Radio", None),
        ("A. TV\nB. Radio, but seldom", None),
        ("A: yes\nB: no", None),
        ("I would not use these:\nA, B", None),
        ("A, E", None),
        ("", None),
    ],
)
def test_a_doubtful_list_is_left_unread(reply, wanted):
    assert TICKS.read(Reply(reply), OPTIONS) == wanted


def test_a_cut_list_is_left_unread():
    assert TICKS.read(Reply("A, B", finish="length"), OPTIONS) is None


def test_real_replies_to_44_items(reference, tmp_path):
    replies = pl.read_csv(reference / "labelled-replies" / "battery.csv").with_row_index("id")
    replies.select("id", "reply").write_csv(tmp_path / "replies.csv")
    items = {f"item {n}": 1 + (pl.col("id") + n) % 5 for n in range(44)}
    replies.select("id", **items).write_csv(tmp_path / "people.csv")
    (path := tmp_path / "study.toml").write_text(
        table("data", path="people.csv", id="id")
        + table("variables.bfi", columns="item*", values=[1, 2, 3, 4, 5], ordered=True)
        + table("design", ask="bfi", together="one_reply")
        + table("models.gpt", recorded="replies.csv")
    )
    bundle = prepare(load_study(path), path)
    read = {}
    for unit, question, text in (
        bundle.inputs["recorded:gpt"].select("unit", "question", "text").rows()
    ):
        wording = bundle.task.wordings["main", question]
        read.setdefault(int(unit), {})[question] = wording.read(
            Reply(text), wording.kind.options
        ).answer
    names, unread = [name.lower() for name in letters(44)], 0
    for unit, reply in replies.select("id", "reply").rows():
        for name, item in zip(names, items, strict=True):
            # A few replies rate the item (u) twice, and some of those in two ways.
            stated = set(re.findall(rf"\({name}\) (\d)", reply))
            assert read[unit][item] == (min(stated) if len(stated) == 1 else None)
            unread += read[unit][item] is None
    assert (len(read), unread) == (640, 2)
