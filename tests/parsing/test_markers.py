import math

import pytest

from doxa.adapters.hosted.failures import NoLogprobs
from doxa.adapters.hosted.option_tokens import option_probabilities
from doxa.adapters.markers import stop_at, visible_text
from doxa.adapters.types import Option
from tests.parsing.reading import measure, outcome, wording

OPTIONS = (Option("Green", ("A", " A")), Option("Blue", ("B", " B")))


@pytest.mark.parametrize(
    ("text", "visible"),
    [
        ("<think>a</think> b <THINK>c", "b"),
        ("<|channel>thought\nI would pick", ""),
        (" analysisWe could answer A", ""),
        ("analysis of the votes", "analysis of the votes"),
        ("finally, B", "finally, B"),
        ("<|assistant|>\nB<|user|>\nA", "B"),
        ("<|im_start|>assistant\nB<|im_end|>", "B"),
        ("<|channel|>final <|constrain|>JSON<|message|>{}<|return|>", "{}"),
    ],
)
def test_what_is_visible(text, visible):
    assert visible_text(text) == visible


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("B\nA", "B"),
        ("\n\nB\nA", "\n\nB"),
        ("<think>\nA\n</think>\nB\nA", "<think>\nA\n</think>\nB"),
        ("◁think▷\nA\n", "◁think▷\nA\n"),
    ],
)
def test_a_stop_string_counts_once_the_answer_has_begun(text, kept):
    assert text[: stop_at(text, ("", "\n"))] == kept


def test_a_recorded_completion_ends_at_its_stop_string_too():
    asked = wording(measure(options=("Lee", "Moss")), prompt="{{ persona }}", completion=True)
    assert outcome(asked, " Lee.\n\nMy answer is Moss.") == "Lee"
    assert outcome(asked, " a secret.\n\nMy answer is Moss.") == "off_target"


@pytest.mark.parametrize("mark", ["▁", "Ġ", " ", "(", "**"])
def test_a_token_counts_however_its_start_is_spelt(mark):
    top = [(f"{mark}A", math.log(0.8)), (f"{mark}B", math.log(0.19)), ("B", math.log(0.01))]
    assert option_probabilities(OPTIONS, top) == pytest.approx([0.8, 0.2])


def test_a_null_is_zero_only_where_it_can_be():
    assert option_probabilities(OPTIONS, [("A", 0.0), ("B", None), ("z", -15.0)]) == [1, 0]
    assert option_probabilities(OPTIONS, [("A", -1.0), ("B", None)]) == [math.exp(-1), 0]
    with pytest.raises(NoLogprobs, match='null as the log-probability of "A"'):
        option_probabilities(OPTIONS, [("A", None), ("B", math.log(0.2))])


def test_a_thought_in_place_of_an_option_is_named():
    with pytest.raises(NoLogprobs, match="thinks before it answers"):
        option_probabilities(OPTIONS, [("<think>", 0.0), ("A", -20.0)])
