import numpy as np
import pytest

from doxa.adapters.gguf.demo_model import REPOSITORY, demo_model
from doxa.adapters.types import Message, Option, Request, RequestError
from tests.gguf.models import converted
from tests.gguf.oracle import Oracle, completion

PERSONAS = [
    f"I am a {party}. I live in {state}."
    for party, state in [("Democrat", "Ohio"), ("Democrat", "Utah"), ("Republican", "Utah")]
]


@pytest.fixture(scope="module")
def answer(load):
    return load(demo_model(quantised=False))


@pytest.fixture(scope="module")
def oracle():
    return Oracle(demo_model(quantised=False))


def test_tree_scoring_equals_one_at_a_time(answer, oracle):
    options = (" Trump", " Hillary Clinton", " Donald J. Trump")
    requests = [completion(f"{persona} In 2016 I voted for", *options) for persona in PERSONAS]
    for request, reply in zip(requests, answer(requests), strict=True):
        expected = np.array(oracle.probabilities(request))
        assert reply.probabilities == pytest.approx(expected, abs=0.005)
        shares = np.divide(reply.probabilities, sum(reply.probabilities))
        assert shares == pytest.approx(expected / expected.sum(), abs=0.005)


def test_a_chat_adds_up_the_spellings(answer, oracle):
    question = "Which is a fruit?\nA. apple\nB. chair\nAnswer with one letter."
    options = tuple(Option(letter, (letter, f" {letter}", letter)) for letter in "AB")
    messages = (Message("system", "Be brief."), Message("user", question))
    (reply,) = answer([Request(messages, options=options)])
    prompt = (
        f"<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n{question}<|im_end|>\n"
        "<|im_start|>assistant\n"
    )
    expected = [oracle.chance(prompt, x) + oracle.chance(prompt, f" {x}") for x in "AB"]
    assert reply.input_tokens == len(oracle.tokens(prompt))
    assert reply.probabilities == pytest.approx(expected, abs=0.005)


def test_an_option_that_starts_another_is_not_counted_twice(answer, oracle):
    options = (" New", " New York", " New York City")
    request = completion("The Statue of Liberty stands in", *options)
    new, york, city = oracle.probabilities(request)
    assert city > 0.02
    (reply,) = answer([request])
    assert reply.probabilities == pytest.approx([new - york, york - city, city], abs=0.005)


def test_an_option_may_merge_with_the_end_of_the_prompt(answer, oracle):
    prompt = "The capital of France is"
    (reply,) = answer([completion(f"{prompt} ", "Paris", "Rome")])
    chances = np.exp(oracle.log_chances(oracle.tokens(prompt))[-1])
    spaced = [oracle.llama.detokenize([t], [0]).startswith(b" ") for t in range(len(chances))]
    expected = [oracle.chance(prompt, city) / chances[spaced].sum() for city in (" Paris", " Rome")]
    assert expected[0] > 0.2
    assert reply.probabilities == pytest.approx(expected, abs=0.005)


def test_a_prompt_past_the_context_fails_alone(toy_path, load):
    long, short = load(toy_path, context=32)([completion("x" * n, " A") for n in (31, 30)])
    assert isinstance(long, RequestError)
    assert "takes 33 tokens" in str(long)
    assert short.input_tokens == 32


@pytest.mark.extra("clip")
@pytest.mark.parametrize(("quantised", "kind"), [(False, "f32"), (True, "q8_0")])
def test_the_demo_model_is_what_the_converter_writes(quantised, kind):
    ours, theirs = Oracle(demo_model(quantised)), Oracle(converted(REPOSITORY, kind))
    text = "<|im_start|>In 1996, café  Zoë's 12,345 😀\n\n\tsaid: <repo_name>“no”.<|im_end|>"
    tokens = ours.tokens(text)
    assert tokens == theirs.tokens(text)
    np.testing.assert_allclose(ours.log_chances(tokens), theirs.log_chances(tokens), atol=1e-5)
    key = "tokenizer.chat_template"
    assert ours.llama.metadata[key] == theirs.llama.metadata[key]
    assert ours.llama.token_eos() == theirs.llama.token_eos()
