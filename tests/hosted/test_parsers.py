import json
import math
import time
from email.utils import formatdate

import orjson
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.adapters.hosted import failures
from doxa.adapters.hosted.bodies import parsed
from doxa.adapters.hosted.limit_headers import wait_hint
from doxa.adapters.hosted.option_tokens import option_probabilities
from doxa.adapters.hosted.provider import provider_for
from doxa.adapters.models import HostedModel
from doxa.adapters.types import CallError, Option, Reply, RequestError, SetupError
from tests.hosted import formats
from tests.hosted.harness import PRICE, ask, lettered, reader


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "1"}, "", 0.25),
        ({"retry-after": "1.5"}, "", 1.5),
        ({"retry-after": "soon"}, "Please try again in 1m41.5s.", 101.5),
        ({}, "Please try again in 20ms.", 0.02),
        ({}, "Please retry after 6 seconds.", 6),
        ({}, '{"retryDelay": "33.5s"}', 33.5),
        ({"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "6m0s"}, "", 360),
        ({"x-ratelimit-remaining-tokens": "9", "x-ratelimit-reset-tokens": "6m0s"}, "", None),
        ({"retry-after": "-1"}, "", None),
        ({"retry-after": "nan"}, "", None),
    ],
)
def test_wait_hints(headers, body, seconds):
    assert wait_hint(headers, body) == pytest.approx(seconds)


def test_wait_hints_given_as_instants():
    then = time.time() + 1000
    spent = {"anthropic-ratelimit-requests-remaining": "0", "x-ratelimit-remaining": "0"}
    for name, value in {
        "retry-after": formatdate(then, usegmt=True),
        "anthropic-ratelimit-requests-reset": formats.instant(1000),
        "x-ratelimit-reset": str(int(then * 1000)),
    }.items():
        assert wait_hint(spent | {name: value}, "") == pytest.approx(1000, abs=30)


@given(st.text(), st.text())
def test_any_hint_is_a_finite_wait_or_none(header, body):
    assert 0 <= (wait_hint({"retry-after": header}, f"try again in {body}") or 0) < math.inf


@pytest.mark.parametrize(
    ("status", "words", "kind"),
    [
        (429, "Limit reached on requests per min. Your daily limit is 9.", failures.Throttled),
        (429, "Your prepayment credits are depleted", SetupError),
        (429, "Request too large for gpt on tokens per min", failures.Rejected),
        (429, "You exceeded your current quota, check billing. PerMinute", failures.Throttled),
        (400, "You have reached your specified API usage limits", SetupError),
        (400, "Your credit balance is too low", SetupError),
        (400, "API key not valid", failures.KeyRefused),
        (400, "prompt is too long: 9 tokens > 8 maximum", RequestError),
        (400, "The input token count (9) exceeds the maximum", RequestError),
        (400, "the request exceeds the available context size", RequestError),
        (400, "Output blocked by content filtering policy", failures.Filtered),
        (400, "Invalid prompt: your prompt was flagged as violating", failures.Filtered),
        (400, "litellm.ContentPolicyViolationError: AzureException", failures.Filtered),
        (400, "Budget has been exceeded! Current cost: 9", SetupError),
        (400, "The context length is 8, but you requested 99 output tokens", failures.Rejected),
        (400, "Bad text: 'flagged by the content_filter, per usage policy'", failures.Rejected),
        (400, "[{'msg': 'Bad', 'input': {'logprobs': True, 'top_p': 1}}]", failures.Rejected),
        (402, "in_flight_budget_exhausted", failures.Throttled),
        (402, "weight_exceeds_budget", SetupError),
        (403, "limit_source", failures.KeyRefused),
        (403, "This account was flagged under our usage policy", failures.KeyRefused),
        (403, "No access for: 'all things in moderation'", failures.KeyRefused),
        (408, "", failures.Unavailable),
        (503, "Loading model", failures.Unavailable),
        (504, "", failures.Lost),
    ],
)
def test_errors_are_sorted_by_kind(status, words, kind):
    error = failures.failure(status, {}, orjson.dumps({"error": {"message": words}}))
    assert type(error) is kind
    assert words in str(error)


AZURE_FILTER = {"code": "content_filter", "innererror": {"code": "ResponsibleAIPolicyViolation"}}
CODED = [
    (400, AZURE_FILTER, "Filtered"),
    (400, {"code": "content_policy_violation"}, "Filtered"),
    (403, {"code": 403, "metadata": {"reasons": ["hate"], "flagged_input": "x"}}, "Filtered"),
    (400, {"code": 400, "metadata": {"raw": json.dumps({"error": AZURE_FILTER})}}, "Filtered"),
    (400, {"code": "invalid_prompt"}, "Rejected"),
    (400, {"type": "invalid_request_error"}, "Rejected"),
    (400, {"code": "context_length_exceeded"}, "RequestError"),
    (400, {"code": 400, "type": "exceed_context_size_error"}, "RequestError"),
    (400, {"type": "invalid_request_error", "param": "top_logprobs"}, "NoLogprobs"),
    (400, {"type": "invalid_request_error", "param": "temperature"}, "settings"),
    (400, {"code": 400, "details": [{"reason": "API_KEY_INVALID"}]}, "refused the key"),
    (429, {"type": "insufficient_quota"}, "out of credit"),
    (429, {"code": "api_key_spend_limit_exceeded"}, "out of credit"),
    (400, {"details": {"error_code": "enforced_spend_limit_reached"}}, "out of credit"),
    (429, {"code": 429, "details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}, "daily"),
    (429, {"code": "rate_limit_exceeded"}, "Throttled"),
    (500, {"type": "server_error"}, "Unavailable"),
]
LOADED_WORDS = st.sampled_from([
    "flagged", "content_filter", "moderation", "usage policy", "credit balance", "invalid API key",
    "insufficient_quota", "per day", "logprobs", "temperature", "thinking", "context window",
    "max_tokens", "Request too large", "rate_limit", "not_found", "try again in 9h",
    "Output blocked by content filtering policy", '"code": "content_filter"', "\n", "it's",
])  # fmt: skip


@pytest.mark.parametrize(("status", "fields", "expected"), CODED)
@given(st.lists(LOADED_WORDS).map(" ".join), st.sampled_from([str, repr, json.dumps]))
def test_codes_decide_whatever_prompt_is_quoted(status, fields, expected, prompt, quote):
    error = fields | {"message": quote(prompt)}
    body = orjson.dumps({"error": error, "input": prompt})
    found = [failures.failure(status, {}, body, prompt)]
    if "param" in fields or status == 403:
        found.append(failures.embedded_failure(error, {}, prompt))
    for each in found:
        assert expected in f"{type(each).__name__} {str(each).partition('HTTP')[0]}"
        assert getattr(each, "wait", None) is None


@given(st.text(st.characters(categories=["Cs", "Cc", "L", "So", "P"])), st.binary(max_size=4))
def test_any_text_in_a_body_becomes_text_that_can_be_stored(text, junk):
    junk = junk.replace(b'"', b"").replace(b"\\", b"")
    found = parsed(b'{"a": %b, "b": "%b"}' % (json.dumps(text).encode(), junk))
    assert found["a"] == text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert found["b"] == junk.decode(errors="replace")


@pytest.mark.parametrize("usage", ['{"prompt_tokens": "9"}', '{"prompt_tokens": 1e999}', "[1]"])
def test_a_reply_is_read_despite_an_infinite_logprob_and_nonsense_for_usage(usage):
    top = [{"token": token, "logprob": -math.inf if token == "B" else 0} for token in "AB"]
    choice = {"message": {"content": "A"}, "logprobs": {"content": [{"top_logprobs": top}]}}
    data = parsed(f'{{"choices": [{json.dumps(choice)}], "usage": {usage}}}'.encode())
    service = reader(api="openai", model="m", price=PRICE)
    result = service.read(ask(options=lettered(2)), data, {})
    assert (result.outcome.probabilities, result.billed) == ([1, 0], None)


def test_a_prompt_that_google_blocks_keeps_its_reason():
    service = reader(api="gemini", model="m")
    error = service.read(ask(), {"promptFeedback": {"blockReason": "BLOCKLIST"}}, {}).outcome
    assert (type(error), "BLOCKLIST" in str(error)) == (failures.Filtered, True)


FIELDS = st.sampled_from(
    "choices message content text usage prompt_tokens error code logprobs top_logprobs token "  # noqa: SIM905
    "logprob candidates parts usageMetadata stop_reason type model finish_reason".split()
)
JSON = st.recursive(
    st.none() | st.integers(-9, 2**40) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner, max_size=4),
)


@pytest.mark.parametrize("api", ["openai", "anthropic", "gemini"])
@given(st.dictionaries(FIELDS, JSON), st.sampled_from([(), lettered(2)]))
def test_any_json_is_a_reply_or_an_error(api, data, options):
    service = reader(api=api, model="m", price=PRICE)
    result = service.read(ask(options=options), data, {})
    assert isinstance(result.outcome, Reply | CallError)
    assert (result.cost or 0) >= 0


@pytest.mark.parametrize(("finish", "kind"), [("stop", Reply), ("length", failures.NoLogprobs)])
def test_an_empty_reply_halts_only_if_reasoning_used_up_the_cap(finish, kind):
    service = reader(api="openai", model="m")
    data = {"choices": [{"message": {"content": ""}, "finish_reason": finish}]}
    assert type(service.read(ask(options=lettered(2)), data, {}).outcome) is kind


def labelled(*labels):
    return tuple(Option(label, (f" {label}",)) for label in labels)


def scored(options, shares):
    return option_probabilities(options, [(t, math.log(p)) for t, p in shares.items()])


def test_tokens_count_only_for_the_option_they_begin():
    options = labelled("a Democrat", "an independent", "Republican")
    shares = {" a": 0.3, " an": 0.2, " Rep": 0.1, " Republicans": 0.1, " ": 0.1, " and": 0.1}
    assert scored(options, shares) == pytest.approx([0.3, 0.2, 0.1])
    assert scored(lettered(2), {"A.": 0.5, "As": 0.2, "a": 0.1}) == pytest.approx([0.5, 0])


@pytest.mark.parametrize(
    "labels", [("strongly agree", "strongly disagree"), ("1", "10"), ("Democrat", "Demagogue")]
)
def test_options_that_begin_alike_are_an_error(labels):
    with pytest.raises(SetupError, match="begin alike"):
        scored(labelled(*labels), {" Dem": 0.9})


@given(st.lists(st.tuples(st.text("AB C.", max_size=2), st.floats(-9999, 0)), max_size=20))
def test_probabilities_are_never_invented(top):
    shares = option_probabilities(lettered(4), top)
    assert sum(shares) <= min(1, sum(math.exp(value) for _, value in top)) + 1e-9
    assert shares[3] == 0


@pytest.mark.parametrize(
    ("api", "base_url", "variable"),
    [
        ("openai", None, "OPENAI_API_KEY"),
        ("anthropic", None, "ANTHROPIC_API_KEY"),
        ("gemini", None, "GEMINI_API_KEY"),
        ("azure", "https://lab.openai.azure.com", "AZURE_OPENAI_API_KEY"),
        ("openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
        ("openai", "http://api.openai.com/v1", None),
        ("openai", "https://api.openai.com.example.org/v1", None),
        ("openai", "https://example.org/api.openai.com", None),
        ("anthropic", "https://api.openai.com", None),
        ("azure", "http://127.0.0.1:8000", None),
    ],
)
def test_a_vendors_key_goes_only_to_that_vendor(api, base_url, variable):
    model = HostedModel(api=api, model="m", base_url=base_url)
    assert provider_for(model).key_variable == variable
    assert provider_for(model.model_copy(update={"key_env": "MINE"})).key_variable == "MINE"
    assert provider_for(model).address.netloc in (base_url or provider_for(model).HOME)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"base_url": "localhost:8000"}, "whole address"),
        ({"base_url": "http://h:port"}, "[Pp]ort"),
        ({"base_url": "https://me:secret@h/v1"}, "key_env"),
        ({"base_url": "https://h/v1?key=secret"}, "key_env"),
        ({"key_env": "sk-abc"}, "not the key itself"),
        ({"key_env": "gsk_" + "aB3" * 12}, "not the key itself"),
        ({"extra": {"n": 5}}, "repeats"),
        ({"extra": {"generationConfig": {"maxOutputTokens": 5}}}, "max_tokens"),
        ({"api": "azure"}, "base_url"),
        ({"api": "gemini", "batch": True}, "batch"),
        ({"api": "azure", "base_url": "http://h", "batch": True}, "batch"),
    ],
)
def test_bad_settings_are_refused(keys, cause):
    with pytest.raises(pydantic.ValidationError, match=cause):
        HostedModel(**{"api": "openai", "model": "m"} | keys)
