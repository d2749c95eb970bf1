"""Sharing and batching change no answer, whatever kind of memory a model has."""

import random
from itertools import pairwise

import pytest

from doxa.adapters.gguf import engine
from doxa.adapters.gguf.context import Context
from doxa.adapters.types import Blank
from tests.gguf.oracle import Oracle, completion, evaluated
from tests.gguf.toys import KINDS, toy

OPTIONS = (" A", " B", " no", " not so", " yes")


def prompts(count, seed):
    """Prompts that fork at many depths, some of them twice the same or the start of another."""
    draw = random.Random(seed)
    parts = ["red fox.", "red hen.", "a long and shared sentence goes here.", "x."]
    return ["".join(draw.choices(parts, k=draw.randint(1, 7))) for _ in range(count)]


@pytest.fixture(params=KINDS)
def path(request, tmp_path):
    return toy(tmp_path, request.param)


@pytest.fixture
def small_cache(monkeypatch):
    monkeypatch.setattr(engine, "FEWEST_CELLS", 256)
    monkeypatch.setattr(engine, "MOST_CELLS", 512)


@pytest.fixture
def decoded(monkeypatch):
    sizes, decode = [], Context.decode

    def count(context, rows):
        sizes.append(len(rows) if hasattr(context, "divisible") else 0)
        decode(context, rows)

    monkeypatch.setattr(Context, "decode", count)
    return sizes


@pytest.mark.usefixtures("small_cache")
def test_batches_larger_than_the_cache_score_as_one_at_a_time(path, load, decoded):
    answer, oracle = load(path), Oracle(path)
    for seed in range(3):
        decoded.clear()
        requests = [completion(text, *OPTIONS[:2], *OPTIONS[3:]) for text in prompts(30, seed)]
        replies = answer(requests)
        assert evaluated(replies) == sum(decoded)
        for request, reply in zip(requests, replies, strict=True):
            expected = oracle.probabilities(request)
            assert reply.probabilities == pytest.approx(expected, rel=0.05, abs=0)


@pytest.mark.usefixtures("small_cache")
def test_mixed_kinds_write_as_one_at_a_time(path, load):
    answer, oracle = load(path), Oracle(path)
    texts = prompts(30, 4)
    others = [completion(text, *OPTIONS) for text in texts]
    others += [completion(text, blanks=(Blank("a,", 0, 100),) * 3) for text in texts]
    replies = answer([completion(text, answer_tokens=6) for text in texts] + others, temperature=0)
    clear = [
        (reply.text, expected)
        for reply, (expected, margin) in zip(
            replies, [oracle.lead(t, 6) for t in texts], strict=False
        )
        if margin > 0.03
    ]
    assert len(clear) > 10
    assert all(text == expected for text, expected in clear)


@pytest.mark.usefixtures("small_cache")
def test_a_prefix_that_a_window_has_passed_is_not_reused(path, load):
    answer, oracle, draw = load(path), Oracle(path), random.Random(1)
    texts = ["".join(draw.choices("cdefgh", k=draw.randint(40, 150))) for _ in range(12)]
    for earlier, text in pairwise(texts):
        for request in (completion(text, " A"), completion(earlier[:30], " A")):
            (reply,) = answer([request])
            assert reply.probabilities == pytest.approx(oracle.probabilities(request), rel=0.05)


def test_replies_that_outgrow_the_cache_go_on_where_they_were(path, load, request):
    requests = [completion(f"{n}.", answer_tokens=300, seed=n) for n in range(8)]
    roomy = load(path)(requests, temperature=0.05)
    request.getfixturevalue("small_cache")
    tight = load(path)(requests, temperature=0.05)
    assert sum(reply.output_tokens for reply in tight) > 1024
    # Rounding may tip a draw, after which two replies part.
    assert sum(a.text == b.text for a, b in zip(roomy, tight, strict=True)) >= 5


def test_replies_that_start_alike_part_without_a_trace(path, load):
    blanks = (Blank("a,", 0, 1), Blank("b,", 0, 1), Blank("c,", 0, 1), Blank("d,", 0, 100))
    requests = [completion("same", blanks=blanks, seed=seed) for seed in range(24)]
    answer = load(path)
    alone = [answer([request], caller=request.seed + 1)[0].text for request in requests]
    assert sum(r.text == text for r, text in zip(answer(requests), alone, strict=True)) >= 22


def test_each_prefix_is_evaluated_once(toy_path, load):
    texts, oracle = prompts(600, 5), Oracle(toy_path)
    tokens = [tuple(oracle.tokens(text)) for text in dict.fromkeys(texts)]
    nodes = {path[: i + 1] for path in tokens for i in range(len(path))}
    replies = load(toy_path)([completion(text, " A", " B") for text in dict.fromkeys(texts)])
    assert len(replies) > 256
    assert evaluated(replies) == len(nodes)
    assert sum(reply.input_tokens for reply in replies) == sum(map(len, tokens))


def test_a_later_wave_starts_from_what_an_earlier_one_scored(path, load):
    answer, oracle = load(path), Oracle(path)
    waves = [[f"Who? {n} a long persona. {end}" for n in range(30)] for end in ("red", "x")]
    first = answer([completion(text, " A", " B") for text in waves[0]])
    requests = [completion(text, " A", " B") for text in waves[1]]
    second = answer(requests)
    for request, reply in zip(requests, second, strict=True):
        assert reply.probabilities == pytest.approx(oracle.probabilities(request), rel=0.05)
    assert (evaluated(second) < evaluated(first) / 5) == (path.stem == "attention")


def test_every_kind_of_model_shares_prefixes(path, load):
    replies = load(path)([completion("shared " * 20 + text, " A") for text in prompts(60, 6)])
    assert evaluated(replies) < sum(reply.input_tokens for reply in replies) / 3


def test_a_prefix_stays_cached_for_its_own_caller_alone(toy_path, load):
    answer = load(toy_path)
    first, second = [[completion(f"a shared start {end}", " A")] for end in "xy"]
    answer(first, caller=1)
    assert answer(second, caller=2)[0].cached_tokens == 0
    assert evaluated(answer(second, caller=1)) == 1


@pytest.mark.usefixtures("small_cache")
def test_the_cache_grows_for_a_long_prompt(toy_path, load):
    answer, request = load(toy_path), completion("long. " * 150, " A")
    answer([completion("short", " A")])
    (reply,) = answer([request])
    assert reply.input_tokens > 512
    assert reply.probabilities == pytest.approx(Oracle(toy_path).probabilities(request), rel=0.05)
