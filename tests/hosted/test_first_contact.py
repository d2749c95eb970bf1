"""How services differ, and what Doxa learns from each at its first requests."""

import math

import pytest

from doxa.adapters.hosted import failures
from doxa.adapters.hosted.limit_headers import limit_a_minute
from doxa.adapters.hosted.prices import Tariff, price
from doxa.adapters.hosted.provider import Usage, provider_for
from doxa.adapters.models import HostedModel
from doxa.adapters.types import Message, Option, Request, RequestError
from tests.hosted.formats import Refuses, Says
from tests.hosted.harness import PRICE, ask, call, calls, lettered, reader, send

GOOGLES_SHRUG = Refuses(400, "Request contains an invalid argument.")
NO_ENDPOINTS = Refuses(404, "No endpoints found that can handle the requested parameters.")


def refusing(word, refusal, says="A"):
    """An `answer` that refuses the requests whose path or body has the word."""
    return lambda asked: refusal if word in f"{asked.path} {asked.body}" else says


def statuses(server):
    return [asked.status for asked in server.log]


def sent_as(lane):
    (manner,) = {reply.sent_as for reply in lane.replies.values()}
    return manner


# Seeds


@pytest.mark.parametrize(
    ("api", "extra"), [("openai", {"seed": 7}), ("gemini", {"generationConfig": {"seed": 7}})]
)
async def test_each_draw_has_a_seed_of_its_own(server, api, extra):
    draws = [call(ask(seed=seed)) for seed in (0, 1, 2**32 - 1)]
    lane = await send(server.url, draws, api=api, extra=extra, concurrency=1)
    assert [a.body.get("generationConfig", a.body)["seed"] for a in server.log] == [7, 8, 6]
    assert "a seed of its own" in sent_as(lane)


async def test_a_seed_that_is_refused_is_left_out(server):
    server.answer = refusing("seed", Refuses(400, "Unknown parameter: 'seed'.", param="seed"))
    lane = await send(server.url, calls(2), extra={"seed": 7})
    assert (statuses(server), sent_as(lane)) == (
        [400, 200, 200],
        "/chat/completions; without seed, which was refused",
    )


# Continuing a text


def as_litellm(asked, body):
    return body | {"id": "chatcmpl-9"}


@pytest.mark.parametrize(
    "service",
    [
        {"rewrite": as_litellm},
        {"rewrite": lambda asked, body: body | {"id": "gen-17"}},
        {"rewrite": lambda _, body: body | {"id": "x7Q"}, "headers": {"x-litellm-call-id": "1"}},
        {"answer": refusing("v1/completions", Refuses(404, "Not Found"))},
        {
            "answer": refusing(
                "v1/completions",
                Refuses(400, "completions api is only available when using beta api"),
            )
        },
    ],
    ids=["litellm", "openrouter", "gemini behind litellm", "no route", "deepseek"],
)
async def test_a_service_that_only_chats_is_told_to_continue(server, service):
    vars(server).update(service)
    requests = calls(3, completion=True, answer_tokens=18)
    lane = await send(server.url, requests, reasoning="low")
    first, *rest = server.log
    assert (first.api, len(rest), len(lane.replies)) == ("completions", 3, 3)
    for asked in rest:
        assert asked.prompt.startswith("Continue this text")
        assert (asked.cap, asked.body["reasoning_effort"]) == (18 + 2048, "low")
    assert "as chat, with an instruction" in sent_as(lane)


async def test_completions_in_flight_are_each_judged(server):
    server.rewrite, server.latency = as_litellm, 0.02
    lane = await send(server.url, calls(8) + calls(8, completion=True))
    assert sum(asked.api == "completions" for asked in server.log) > 1
    assert sum("as chat" in reply.sent_as for reply in lane.replies.values()) == 8


async def test_a_study_can_insist_on_a_route(server):
    server.rewrite = as_litellm
    for route in ("completions", "chat"):
        await send(server.url, calls(1, completion=True), route=route)
    assert [asked.api for asked in server.log] == ["completions", "chat"]


async def test_an_unknown_model_is_not_taken_for_a_missing_route(server):
    server.fault = lambda asked: "no_model"
    assert "model's name" in (await send(server.url, calls(1, completion=True))).reason
    assert len(server.log) == 1


# The model that answers


@pytest.mark.parametrize(
    ("api", "settings"),
    [
        ("gemini", {"temperature": 0}),
        ("gemini", {"extra": {"generationConfig": {"topK": 5}}}),
        ("openai", {"top_p": 0.5}),
    ],
)
async def test_a_name_routed_to_a_model_that_ignores_sampling_pauses(server, api, settings):
    server.serves = "gemini-3.6-flash"
    lane = await send(server.url, calls(9), api=api, model="gemini-2.5-flash", **settings)
    assert "gemini-2.5-flash is now gemini-3.6-flash, which ignores temperature" in lane.reason
    assert (len(server.log), lane.replies) == (1, {})


async def test_a_reply_is_priced_by_the_model_that_answered(server):
    server.serves, server.answer = "gemini-4-neon", lambda asked: Says(output_tokens=10)
    reply = (await send(server.url, calls(1), api="gemini", model="gemini-2.5-flash")).reply
    assert reply.cost == pytest.approx((3 * 3 + 10 * 15) / 1e6)


# Price tiers


@pytest.mark.parametrize(
    ("api", "model", "tier", "factor"),
    [
        ("openai", "gpt-6-luna", "priority", 2),
        ("openai", "gpt-6-luna", "flex", 0.5),
        ("openai", "gpt-6-luna", "default", 1),
        ("azure", "gpt-6-luna", "priority", 2),
        ("anthropic", "claude-opus-5-5", "fast", 2),
        ("gemini", "gemini-4-neon", "priority", 1.8),
        ("gemini", "gemini-3.5-flash", "ON_DEMAND_PRIORITY", 1.8),
    ],
)
@pytest.mark.parametrize("own_price", [None, PRICE], ids=["listed", "own"])
async def test_a_reply_is_priced_at_the_tier_it_states(server, api, model, tier, factor, own_price):
    replies = []
    for stated in (None, tier):
        server.answer = lambda asked, stated=stated: Says(tier=stated)
        lane = await send(server.url, calls(1), api=api, model=model, price=own_price)
        replies.append(lane.reply)
    assert replies[1].cost == pytest.approx(factor * replies[0].cost)
    assert replies[1].sent_as.endswith(" tier") == (factor != 1)


def test_the_budget_allows_for_the_dearest_tier_so_far():
    provider = provider_for(HostedModel(api="openai", model="gpt-6-luna"))
    tariff, size = Tariff(provider), provider.size(ask())
    before = tariff.worst(size)
    for tier in ("priority", "default"):
        tariff.cost(Usage(9, 9, tier=tier))
    assert tariff.worst(size) == pytest.approx(2 * before)


@pytest.mark.parametrize(
    ("api", "model", "settings", "factor"),
    [
        ("openai", "gpt-6-luna", {"base_url": "https://eu.api.openai.com/v1"}, 1.1),
        ("openai", "gpt-6-luna", {"extra": {"service_tier": "fast"}}, 2),
        ("anthropic", "claude-opus-5-5", {"extra": {"speed": "fast"}}, 2),
        ("anthropic", "claude-opus-5-5", {"extra": {"inference_geo": "us"}}, 1.1),
        ("gemini", "gemini-4-neon", {"extra": {"serviceTier": "priority"}}, 1.8),
        ("gemini", "gemini-4-neon", {"base_url": "https://aiplatform.eu.rep.googleapis.com"}, 1.1),
        ("gemini", "gemini-4-neon", {"base_url": "https://aiplatform.googleapis.com"}, 1),
    ],
)
def test_the_plan_prices_the_tier_and_region_asked_for(api, model, settings, factor):
    standard, asked = (price(HostedModel(api=api, model=model, **s)) for s in ({}, settings))
    assert asked.output == pytest.approx(factor * standard.output)


def test_an_open_model_has_a_price_only_where_it_is_sold():
    def at(url, model):
        return price(HostedModel(api="openai", model=model, base_url=url))

    assert at("http://cluster.example.edu:8000/v1", "gpt-oss-120b") is None
    assert at("https://api.groq.com/openai/v1", "openai/gpt-oss-120b").input > 0


# reasoning = "none"

CANNOT_REASON = [
    (
        "azure",
        "reasoning_effort",
        Refuses(400, "Unrecognized request argument supplied: reasoning_effort"),
    ),
    ("openai", "reasoning_effort", NO_ENDPOINTS),
    ("gemini", "thinkingBudget", GOOGLES_SHRUG),
]


@pytest.mark.parametrize(("api", "field", "refusal"), CANNOT_REASON)
async def test_a_model_that_cannot_reason_is_not_told_not_to(server, api, field, refusal):
    server.answer = refusing(field, refusal, Says(thinks=False))
    lane = await send(server.url, calls(3), api=api, reasoning="none")
    assert statuses(server) == [400 + 4 * (refusal is NO_ENDPOINTS), 200, 200, 200]
    assert "without reasoning, which was refused" in sent_as(lane)
    assert {asked.cap for asked in server.log} == {64}


@pytest.mark.parametrize(("api", "field", "refusal"), CANNOT_REASON)
async def test_a_model_that_then_reasons_pauses(server, api, field, refusal):
    server.answer = refusing(field, refusal, Says(thinks=True, output_tokens=9))
    lane = await send(server.url, calls(9), api=api, reasoning="none")
    assert 'refuses reasoning = "none", and reasons without it' in lane.reason
    assert (len(server.log), lane.replies) == (2, {})


async def test_claude_is_told_in_its_own_word(server):
    words = 'send "thinking": {"type": "between_tools"} instead of {"type": "disabled"}.'
    server.answer = refusing("disabled", Refuses(400, words), Says(thinks=False))
    lane = await send(server.url, calls(2), api="anthropic", reasoning="none")
    assert [a.body["thinking"]["type"] for a in server.log] == ["disabled"] + ["between_tools"] * 2
    assert sent_as(lane) == "/messages; reasoning as between_tools"


@pytest.mark.parametrize(
    ("api", "settings", "refusal", "advice"),
    [
        (
            "anthropic",
            {"reasoning": "none"},
            Refuses(400, '"thinking.type.disabled" is not supported for this model.'),
            "Change or remove reasoning in",
        ),
        (
            "openai",
            {"reasoning": "none", "top_p": 0.9},
            Refuses(400, "Unsupported value: 'reasoning_effort' does not support 'none'."),
            "Change or remove reasoning in",
        ),
        ("azure", {"reasoning": "low"}, CANNOT_REASON[0][2], "Change or remove reasoning in"),
        (
            "openai",
            {"reasoning": "none", "temperature": 0},
            Refuses(400, "Only the default is supported.", "unsupported_value", "temperature"),
            "Change or remove temperature in",
        ),
        ("openai", {"temperature": 0, "extra": {"store": False}}, NO_ENDPOINTS, "extra.store"),
        ("gemini", {"top_p": 0.5}, GOOGLES_SHRUG, "The study sets top_p."),
    ],
)
async def test_a_setting_that_the_method_needs_is_named(server, api, settings, refusal, advice):
    server.answer = lambda asked: refusal
    assert advice in (await send(server.url, calls(1), api=api, **settings)).reason
    assert len(server.log) == 1


# Log-probabilities


@pytest.mark.parametrize(
    ("words", "most"),
    [
        ("Invalid value for 'top_logprobs': must be less than or equal to 5.", 5),
        ("Requested sample logprobs of 20, which is greater than max allowed: 8", 8),
        ("top_logprobs must be between 0 and 10 for gpt-6.1", 10),
        ("'top_logprobs' is too large.", 5),
    ],
)
async def test_how_many_tokens_a_model_lists_is_learned(server, words, most):
    server.answer = lambda asked: Refuses(400, words) if asked.top > most else "A"
    lane = await send(server.url, calls(3, options=lettered(5)), model="gpt-6-luna")
    assert [asked.top for asked in server.log] == [20, most, most, most]
    assert f"the {most} likeliest" in sent_as(lane)


async def test_a_new_model_is_not_held_to_five_tokens(server):
    lane = await send(server.url, calls(1, options=lettered(7)), model="gpt-6-luna")
    assert lane.reply.probabilities[0] == pytest.approx(0.9)


async def test_a_short_list_that_lacks_only_unlikely_tokens_is_whole(server):
    server.answer = lambda asked: Says(top={"A": 0.9, "B": 0.085}, short=True)
    reply = (await send(server.url, calls(1, options=lettered(7)))).reply
    assert reply.probabilities == pytest.approx([0.9, 0.085, 0, 0, 0, 0, 0])


async def test_a_first_token_that_opens_a_thought_is_named(server):
    server.answer = lambda asked: Says(top={"<think>": 0.999})
    lane = await send(server.url, calls(30, options=lettered(3)))
    assert ('reasoning = "none"' in lane.reason, len(server.log)) == (True, 1)


# The Responses and Decisions routes

ONLY_RESPONSES = Refuses(
    404, "This model is only supported in v1/responses and not in v1/chat/completions."
)
CHAT = (Message("system", "Be a voter."), Message("user", "Age?"), Message("assistant", "40"))


@pytest.mark.parametrize("api", ["openai", "azure"])
async def test_a_model_with_no_chat_route_is_asked_through_responses(server, api):
    server.answer = refusing("/chat/", ONLY_RESPONSES, Says("Clinton", output_tokens=7))
    request = Request((*CHAT, Message("user", "Vote?")), schema={"type": "object"})
    settings = {"api": api, "reasoning": "high", "price": PRICE}
    reply = (await send(server.url, [call(request)], **settings)).reply
    assert (reply.text, reply.served_model, reply.sent_as) == ("Clinton", "m-served", "/responses")
    assert reply.cost == pytest.approx(server.bill(1, 4))
    body = server.log[1].body
    assert server.log[1].messages == server.log[0].messages
    assert (body["store"], body["reasoning"]) == (False, {"effort": "high"})
    assert body["text"]["format"]["schema"] == request.schema


@pytest.mark.parametrize("batch", [False, True])
async def test_responses_give_probabilities_refusals_and_cut_replies(server, batch):
    says = [Says(top={"A": 0.6, "B": 0.3}), Says("No.", finish="refusal"), Says(finish="length")]
    server.answer = lambda asked: says[int(asked.prompt)]
    requests = [call(ask("0", options=lettered(2))), call(ask("1")), call(ask("2"))]
    lane = await send(server.url, requests, route="responses", batch=batch)
    scored, refused, cut = (lane.replies[request.hash] for request in requests)
    assert scored.probabilities == pytest.approx([0.6, 0.3])
    assert (refused.finish, cut.finish) == ("refusal", "length")
    assert {asked.api for asked in server.log} == {"responses"}


async def test_decisions_give_every_option_a_probability_and_bill_no_output(server):
    server.answer = lambda asked: Says("B", top={"A": 0.2, "B": 0.52})
    requests = [call(ask(options=lettered(26)[::-1])), call(ask("Why?"))]
    lane = await send(server.url, requests, route="decisions", temperature=0, price=PRICE)
    decided, written = (lane.replies[request.hash] for request in requests)
    assert decided.probabilities == pytest.approx([0.28 / 24] * 24 + [0.52, 0.2])
    assert decided.cost == pytest.approx(server.log[0].tokens / 1e6)
    assert decided.sent_as.startswith("/decisions; probabilities of choices, not of tokens")
    assert written.sent_as == "/chat/completions"


async def test_decisions_tell_apart_options_that_begin_alike(server):
    server.answer = lambda asked: "strongly agree"
    options = tuple(Option(o, (f" {o}",)) for o in ("strongly agree", "strongly disagree"))
    request = ask("I", completion=True, options=options)
    reply = (await send(server.url, [call(request)], route="decisions")).reply
    assert reply.probabilities == pytest.approx([0.9, 0.1])


@pytest.mark.parametrize("shares", [[0.9], [0.9, 0.9], [1.5, -0.5], [math.inf, 0], ["a", 1]])
def test_a_decision_that_is_no_distribution_is_unreadable(shares):
    listed = [{"value": v, "probability": p} for v, p in zip("AB", shares, strict=False)]
    data = {"answers": [{"type": "choice", "choice": "A", "probabilities": listed}]}
    outcome = reader(route="decisions").read(ask(options=lettered(2)), data, {}).outcome
    assert type(outcome) is failures.Unreadable


async def test_a_declined_decision_is_a_refusal(server):
    server.answer = lambda asked: Says(finish="refusal")
    reply = (await send(server.url, calls(1, options=lettered(2)), route="decisions")).reply
    assert (reply.finish, reply.probabilities) == ("refusal", None)


# Other servers' ways

MISTRAL = {"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"], "input": 64}
NEWER_CAP = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."


@pytest.mark.parametrize(
    ("api", "field", "refusal"),
    [
        ("azure", "max_completion_tokens", Refuses(422, body={"message": {"detail": [MISTRAL]}})),
        ("openai", "max_tokens", Refuses(400, NEWER_CAP, "unsupported_parameter", "max_tokens")),
    ],
)
async def test_the_name_of_the_output_cap_is_learned(server, api, field, refusal):
    server.answer = refusing(field, refusal)
    lane = await send(server.url, calls(2), api=api, max_tokens=30)
    assert (len(lane.replies), [asked.cap for asked in server.log]) == (2, [30] * 3)


async def test_a_batch_is_written_as_the_first_request_showed(server):
    server.answer = refusing(*CANNOT_REASON[0][1:])
    lane = await send(server.url, calls(4), reasoning="none", batch=True)
    assert [(a.status, a.batched) for a in server.log] == [
        (400, False),
        (200, False),
        *[(200, True)] * 3,
    ]
    assert all("without reasoning" in reply.sent_as for reply in lane.replies.values())


async def test_lm_studios_silence_at_a_long_prompt_fails_the_trial(server):
    server.answer = lambda asked: ""
    server.rewrite = lambda _, body: body | {"usage": {"prompt_tokens": 9, "completion_tokens": 0}}
    lane = await send(server.url, calls(1))
    assert (len(lane.failed), "larger context" in lane.errors[0]) == (1, True)
    said = "The number of tokens to keep from the initial prompt is greater than the context length"
    assert type(reader().read(ask(), {"error": said}, {}).outcome) is RequestError


@pytest.mark.parametrize(
    ("limit", "left", "reset", "a_minute"),
    [
        ("14400", "14370", "2m59.56s", None),  # Groq
        ("1000", "999", "1m26.4s", None),
        ("500", "499", "120ms", 500),  # OpenAI
        ("1440", "1439", "60", 1440),  # Azure
        ("500", "500", "0s", 500),
    ],
)
def test_a_limit_for_the_day_is_not_taken_for_a_minutes(limit, left, reset, a_minute):
    values = {"limit": limit, "remaining": left, "reset": reset}
    headers = {f"x-ratelimit-{name}-requests": value for name, value in values.items()}
    assert limit_a_minute(headers, "x-ratelimit-limit-requests") == a_minute


VERTEX = "https://europe-west4-aiplatform.googleapis.com"
PLACE = "projects/p/locations/europe-west4"
FOUNDRY = "https://lab.services.ai.azure.com/api/projects/polls"
ON_VERTEX = f"{VERTEX}/v1/{PLACE}/publishers/google/models/m:generateContent"


@pytest.mark.parametrize(
    ("settings", "url"),
    [
        ({"api": "azure", "base_url": FOUNDRY}, f"{FOUNDRY}/openai/v1/chat/completions"),
        (
            {"api": "azure", "base_url": "https://h?api-version=2024-10-21", "route": "responses"},
            "https://h/openai/v1/responses",
        ),
        ({"api": "gemini", "base_url": f"{VERTEX}/{PLACE}"}, ON_VERTEX),
        ({"api": "gemini", "base_url": f"{VERTEX}/v1/{PLACE}"}, ON_VERTEX),
        ({"api": "gemini", "base_url": f"{VERTEX}/v1/{PLACE}/publishers/google/"}, ON_VERTEX),
        ({"api": "gemini", "base_url": ON_VERTEX}, ON_VERTEX),
        (
            {"api": "gemini", "base_url": "https://aiplatform.googleapis.com"},
            "https://aiplatform.googleapis.com/v1/publishers/google/models/m:generateContent",
        ),
    ],
)
def test_institutions_addresses(settings, url):
    provider = provider_for(HostedModel(model="m", **settings))
    assert provider.url(provider.path(ask())) == url


async def test_vertex_is_asked_as_googles_sdk_asks_it(server):
    from google import genai
    from google.oauth2.credentials import Credentials

    token, host = "ya29.made-up-token", server.url.removesuffix("/v1")
    await send(f"{host}/v1/{PLACE}", calls(1), api="gemini", key=token)
    with genai.Client(
        vertexai=True,
        project="p",
        location="europe-west4",
        credentials=Credentials(token),
        http_options={"base_url": host, "api_version": "v1", "client_args": {"trust_env": False}},
    ) as client:
        client.models.generate_content(model="m", contents="Q", config={"max_output_tokens": 9})
    ours, googles = ((asked.path, asked.headers["authorization"]) for asked in server.log)
    assert ours == googles
