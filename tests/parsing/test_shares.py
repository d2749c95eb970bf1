import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.adapters.types import Reply
from doxa.studies.replies import letters
from tests.parsing.reading import measure, wording


def read(text, options=("Clinton", "Trump"), finish="stop", **keys):
    asked = wording(measure(options=options), answer="distribution", **keys)
    return asked.read(Reply(text, finish=finish), options)


@pytest.mark.parametrize(
    "text",
    [
        "A: 40%\nB: 60%", "B: 60\nA: 40", "A: 40%, B: 60%", "A=0.4; B=.6", "A 40%\nB 60%",
        "A. Clinton: 40%\nB. Trump: 60%\nTotal: 100%", "- **Clinton** - 40%\n- **Trump** - 60%",
        '{"A": 0.4, "B": 0.6}', '{"shares":{"Clinton":"40%","Trump":"60%"}}', "A: 2/5\nB: 3/5",
        "| Option | Share |\n|---|---|\n| A | 40% |\n| B | 60% |", "40% Clinton, 60% Trump",
        "About 40% voted for Clinton and 60% for Trump.", "[0.4, 0.6]", "A,40\nB,60",
        "<think>A: 10%</think>In 2016:\nA: 40% (down from 45%)\nB: 60%", "A: 39.2%\nB: 58.8%",
        "Clinton (40%)\nTrump (60%)", "A: 40,0 %\nB: 60,0 %", "A: 4e-01\nB: 6e-01",
        "A: ٤٠٪\nB: ٦٠٪",
        "1. Clinton: 40 people\n2. Trump: 60 people", "Shares: A: 40%\nB: 60%<eos>",
        "A. Clinton: 40% - they like her record\nB. Trump: 60% - they want change",
        "Clinton: approximately 40%\nTrump: around 60%", "A: 40 people (40%)\nB: 60 people (60%)",
    ],
)  # fmt: skip
def test_reads_shares(text):
    answer = read(text)
    assert (answer.status, answer.answer) == ("ok", "Trump")
    assert answer.probabilities == pytest.approx([0.4, 0.6])


@pytest.mark.parametrize(
    "text",
    [
        "A: 100%", "A: 40%\nB: 40%", "A: 70%\nB: 70%", "A: 0.4%\nB: 0.6%", "A: -10%\nB: 110%",
        "A: 40%\nB: 60%\nA: 50%\nB: 50%", "A. Trump: 40%\nB. Clinton: 60%", "A: 0\nB: 0", "Trump",
        "[0.2, 0.2, 0.6]", "40% despise Clinton, 60% despise Trump", "A: 38-40%\nB: 60%",
        "Not Clinton: 40%\nNot Trump: 60%", "40% odian a Clinton, 60% odian a Trump",
        "Clinton: 40% would never vote for her\nTrump: 60% would never vote for him",
        "Clinton is 40 years old.\nTrump is 60 years old.",
    ],
)  # fmt: skip
def test_incomplete_or_contradictory_shares_are_off_target(text):
    assert read(text).status == "off_target"


@pytest.mark.parametrize(
    "text",
    ["1: 40%\n2: 60%", "2. Trump: 60\n1. Clinton: 40", '{"1": 40, "2": 60}', "1. 40%\n2. 60%"],
)
def test_shares_of_numbered_options(text):
    assert read(text, labels="numbers").probabilities == pytest.approx([0.4, 0.6])


def test_statuses():
    assert read("A: 95%\nB: 4", finish="length").status == "truncated"
    assert read("A: 95%\nB: 5%", finish="length").status == "ok"
    assert read("A: 95%\nB: 5%", finish="refusal").status == "refused"


@given(
    st.sampled_from([("18-29", "30-64", "65+"), ("1", "2", "3"), ("Yes, often", "Yes", "No")]),
    st.lists(st.integers(0, 100), min_size=2, max_size=2).map(sorted),
    st.permutations(range(3)),
    st.sampled_from(["{0}: {2}%", "{1}: {2}", "{0}. {1} - {2}%", "| {1} | {2} |"]),
)
def test_shares_follow_their_options(options, cuts, order, form):
    shares = [cuts[0], cuts[1] - cuts[0], 100 - cuts[1]]
    text = "\n".join(form.format(letters(3)[i], options[i], shares[i]) for i in order)
    assert read(text, options).probabilities == pytest.approx([share / 100 for share in shares])
