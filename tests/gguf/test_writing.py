import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import chisquare

from doxa.adapters.gguf.demo_model import demo_model
from doxa.adapters.gguf.filling import starts_number
from doxa.adapters.gguf.sampler import Sampler
from doxa.adapters.models import SampledModel
from doxa.adapters.types import Blank, Message, Request, RequestError
from tests.gguf.oracle import Oracle, completion
from tests.gguf.toys import TEMPLATE, toy

HELLO = (Message("user", "Hello"),)


@pytest.fixture(scope="module")
def answer(load):
    return load(demo_model())


@pytest.mark.parametrize(
    ("settings", "kept"), [({}, 5), ({"temperature": 2.0}, 5), ({"top_p": 0.8}, 2)]
)
def test_draws_follow_the_softmax(settings, kept):
    tokens, logits = [3, 255, 256, 700, 999], np.full(1000, -np.inf, np.float32)
    logits[tokens] = [3, 2, 1, 0, -1]
    sampler = Sampler(SampledModel(**settings), seed=1)
    counts = np.bincount([sampler.choose(logits) for _ in range(5000)], minlength=1000)
    expected = softmax(logits[tokens[:kept]].astype(float) / settings.get("temperature", 1))
    assert chisquare(counts[tokens[:kept]], 5000 * expected).pvalue > 0.01


def test_a_reply_follows_from_its_seed(toy_path, load):
    requests = [completion("Once", seed=seed, answer_tokens=5) for seed in range(5)]
    together = [reply.text for reply in load(toy_path)(requests)]
    assert len(set(together)) == 5
    assert together == [load(toy_path)([request])[0].text for request in requests]


def test_a_reply_ends_at_its_end_token_a_stop_string_or_the_cap(answer):
    counting = completion("1, 2, 3,", answer_tokens=3)
    ended, stopped, capped, raised = answer(
        [
            Request(HELLO),
            counting._replace(stop=("never", ", 6"), answer_tokens=20),
            counting,
            counting._replace(cap_factor=2),
        ],
        temperature=0,
    )
    assert (ended.text[-7:], ended.finish) == (" today?", "stop")
    assert (stopped.text, stopped.finish) == (" 4, 5", "stop")
    assert (capped.text, capped.finish, capped.output_tokens) == (" 4,", "length", 3)
    assert raised.text == " 4, 5,"
    assert answer([counting], temperature=0, max_tokens=2)[0].text == " 4"


def test_the_context_never_shortens_a_reply(toy_path, load):
    (reply,) = load(toy_path, context=16)([completion("x" * 10)], temperature=0)
    assert isinstance(reply, RequestError)


def test_a_thinking_model_gets_room_and_its_opening_tag(tmp_path, load):
    answer = load(toy(tmp_path, template=TEMPLATE + "<think>"))
    (reply,) = answer([Request(HELLO, answer_tokens=2, stop=("A",))])
    assert reply.text.startswith("<think>")
    assert reply.output_tokens > 2


@given(st.text("-0159 ", max_size=4), st.integers(-150, 150), st.integers(0, 150))
def test_the_starts_of_numbers(text, low, span):
    expected = any(str(number).startswith(text) for number in range(low, low + span + 1))
    assert starts_number(text, low, low + span) == expected


@pytest.mark.parametrize("gap", [",", ": "])
@pytest.mark.parametrize(("low", "high"), [(0, 100), (-3, 3), (10, 15), (7, 7)])
def test_blanks_hold_every_number_in_range_and_no_other(toy_path, load, gap, low, high):
    blanks = (Blank(f"Cats{gap}", low, high), Blank(f"\nDogs{gap}", low, high))
    replies = load(toy_path)([Request(HELLO, blanks=blanks, seed=seed) for seed in range(150)])
    number = "(0|-?[1-9][0-9]*)"
    tables = [re.fullmatch(f"Cats{gap}{number}\nDogs{gap}{number}", r.text) for r in replies]
    numbers = {int(text) for table in tables for text in table.groups()}
    assert numbers <= set(range(low, high + 1))
    assert len(numbers) >= min(high - low + 1, 10)


def test_blanks_are_drawn_with_the_models_own_chances(answer):
    prompt = "Ratings from 0 to 100\nCats,5\nBirds,50\nDogs,"
    request = completion(prompt.removesuffix("Dogs,"), blanks=(Blank("Dogs,", 0, 100),))
    replies = answer([request._replace(seed=seed) for seed in range(2000)])
    numbers = [reply.text.removeprefix("Dogs,") for reply in replies]
    oracle = Oracle(demo_model())
    digits = [oracle.tokens(str(digit))[0] for digit in range(10)]
    first, second = np.exp(oracle.log_chances(oracle.tokens(prompt + "5"))[-2:, digits])
    five = first[5] / first.sum()
    assert numbers.count("50") / 2000 == pytest.approx(five * second[0], abs=0.025)
    assert numbers.count("5") / 2000 == pytest.approx(five * (1 - second.sum()), abs=0.025)


def test_a_later_blank_sees_the_earlier_numbers(answer):
    blanks = tuple(Blank(", ", 0, 100) for _ in range(3))
    (reply,) = answer([completion("2, 3, 4, 5, 6, 7, 8", blanks=blanks)], temperature=0)
    assert reply.text == ", 9, 10, 11"
