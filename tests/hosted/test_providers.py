"""Each format against the loopback server, which checks bodies with the vendors' SDK types."""

import base64
import hashlib
import io

import PIL.Image
import pytest

from doxa.adapters.hosted.prices import price
from doxa.adapters.hosted.provider import provider_for
from doxa.adapters.models import HostedModel
from doxa.adapters.types import Image, Message, Option, Request
from tests.hosted import faults, sdk_types
from tests.hosted.formats import Says
from tests.hosted.harness import KEY, PRICE, ask, call, calls, lettered, send

APIS = ["openai", "azure", "anthropic", "gemini"]
SCHEMA = {
    "type": "object",
    "properties": {"maximum": {"type": "integer", "minimum": 0, "maximum": 9}},
    "required": ["maximum"],
    "additionalProperties": False,
}
CHAT = (
    Message("system", "Be a voter."),
    Message("user", "Age?"),
    Message("assistant", "40"),
    Message("user", "Vote?"),
)


def body(request, **settings):
    return provider_for(HostedModel(**settings)).body(request)


@pytest.mark.parametrize("api", APIS)
async def test_a_conversation_gets_its_reply_usage_and_cost(server, api):
    server.key = KEY
    server.answer = lambda asked: Says("Clinton", output_tokens=7, cached_tokens=2)
    price = PRICE | {"cached_input": 0.5}
    reply = (await send(server.url, [call(Request(CHAT))], api=api, price=price)).reply
    assert reply[:7] == ("Clinton", None, "stop", "m-served", 6, 7, 2)
    assert reply.cost == pytest.approx((4 * 1 + 2 * 0.5 + 7 * 4) / 1e6)
    assert [text for _, text in server.log[0].messages] == [m.content for m in CHAT]


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("openai", {"model", "messages", "max_tokens"}),
        ("azure", {"model", "messages", "max_completion_tokens"}),
        ("anthropic", {"model", "messages", "max_tokens"}),
        ("gemini", {"contents", "generationConfig"}),
    ],
)
async def test_nothing_is_sent_that_the_study_did_not_set(server, api, fields):
    await send(server.url, calls(1), api=api)
    assert server.log[0].body.keys() == fields


@pytest.mark.parametrize("api", APIS)
async def test_images_schemas_and_settings_fit_the_sdk_types(server, api, tmp_path):
    PIL.Image.new("RGB", (8, 6), "red").save(path := tmp_path / "25_1_0.png")
    image = Image(str(path), hashlib.sha256(path.read_bytes()).hexdigest())
    request = Request((Message("user", "Age?", image),), schema=SCHEMA)
    settings = {"temperature": 0.5, "top_p": 0.9, "max_tokens": 77, "reasoning": "low"}
    assert (await send(server.url, [call(request)], api=api, **settings)).reply.text == "A"
    (asked,) = server.log
    sent = repr(asked.body)
    assert asked.cap == 77
    assert all(part in sent.lower() for part in ("0.5", "0.9", "'low'", "'maximum': {"))
    assert ("'minimum'" in sent) == (api != "anthropic")
    assert "25_1_0" not in sent
    data = max(sent.replace(",", "'").split("'"), key=len)
    assert PIL.Image.open(io.BytesIO(base64.b64decode(data))).size == (8, 6)


def test_the_sdk_check_refuses_a_wrong_body():
    wrong = {"model": "m", "messages": [{"role": "user", "content": [{"type": "txt"}]}]}
    with pytest.raises(AssertionError):
        sdk_types.check_request("chat", wrong, {})


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("finish", ["length", "refusal"])
async def test_finish_reasons(server, api, finish):
    server.answer = lambda asked: Says("", finish=finish)
    assert (await send(server.url, calls(1), api=api)).reply.finish == finish


@pytest.mark.parametrize("api", ["openai", "azure", "gemini"])
async def test_option_probabilities_sum_their_spellings(server, api):
    server.answer = lambda asked: Says(top={"A": 0.5, " A": 0.1, "B": 0.3, "The": 0.1})
    reply = (await send(server.url, calls(1, options=lettered(3)), api=api)).reply
    assert reply.probabilities == pytest.approx([0.6, 0.3, 0])


async def test_plain_completions_score_whole_labels(server):
    server.answer = lambda asked: Says(top={" Cl": 0.6, " Trump": 0.3, " the": 0.1})
    options = (Option("Clinton", (" Clinton",)), Option("Trump", (" Trump",)))
    request = ask("I voted for", completion=True, options=options)
    assert (await send(server.url, [call(request)])).reply.probabilities == pytest.approx(
        [0.6, 0.3]
    )
    assert (server.log[0].path, server.log[0].prompt) == ("/v1/completions", "I voted for")


@pytest.mark.parametrize("api", ["azure", "anthropic", "gemini"])
async def test_chat_only_vendors_are_asked_to_continue(server, api):
    server.answer = lambda asked: "\nClinton\nAnd Trump lost me."
    request = ask("I voted for", completion=True, stop=("\n",))
    assert (await send(server.url, [call(request)], api=api)).reply.text == "\nClinton"
    assert server.log[0].prompt.startswith("Continue")
    assert server.log[0].prompt.endswith("I voted for")


@pytest.mark.parametrize(
    ("api", "limit", "requests"),
    [
        ("openai", {"most_top": 0}, 1),
        ("openai", {"most_top": 5}, 1),
        ("openai", {"refuse_top_over": 0}, 1),
        ("azure", {"refuse_top_over": 5}, 1),
        ("gemini", {"most_top": 0}, 1),
        ("anthropic", {}, 0),
    ],
)
async def test_too_few_log_probabilities_halt_at_once(server, api, limit, requests):
    vars(server).update(limit)
    lane = await send(server.url, calls(50, options=lettered(7)), api=api)
    assert '"text" with repeats' in lane.reason
    assert "distribution" in lane.reason
    assert (len(server.log), lane.replies, lane.failed) == (requests, {}, [])


async def test_five_log_probabilities_serve_five_options(server):
    server.refuse_top_over = 5
    lane = await send(server.url, calls(9, options=lettered(5)), api="azure")
    assert len(lane.replies) == 9
    assert [asked.top for asked in server.log] == [20] + [5] * 9


@pytest.mark.parametrize(
    ("api", "model", "reasoning", "cap"),
    [
        ("openai", "gpt-6-astra", None, 2112),
        ("openai", "gpt-6-luna", "none", 64),
        ("openai", "gpt-6-luna", "high", 16_448),
        ("openai", "gpt-4.1", None, 64),
        ("openai", "qwen3", None, 2112),
        ("anthropic", "claude-haiku-4-5", None, 64),
        ("anthropic", "claude-haiku-4-5", "1024", 1088),
        ("anthropic", "claude-opus-5-5", None, 2112),
        ("gemini", "gemini-4-neon", None, 2112),
    ],
)
def test_default_caps_leave_room_to_reason(api, model, reasoning, cap):
    provider = provider_for(HostedModel(api=api, model=model, reasoning=reasoning))
    assert (provider.cap(ask()), provider.cap(ask(cap_factor=4))) == (cap, 4 * cap)


async def test_the_shared_prefix_is_marked_for_the_cache(server):
    shared = (Message("system", "Rules. " * 700), Message("user", "Example"))
    requests = [Request((*shared, Message("user", own))) for own in ("Mine", "Yours")]
    await send(server.url, [*map(call, requests)], api="anthropic")
    await send(server.url, [*map(call, requests)], model="gpt-6-luna")
    claude, gpt = (asked.body for asked in server.log[::2])
    assert ["cache_control" in repr(turn) for turn in claude["messages"]] == [True, False]
    assert ["breakpoint" in repr(turn) for turn in gpt["messages"]] == [False, True, False]
    assert gpt["prompt_cache_options"] == {"mode": "explicit"}


def test_extra_is_merged_into_nested_tables():
    extra = {"generationConfig": {"seed": 3}, "safetySettings": []}
    sent = body(ask(), api="gemini", model="m", max_tokens=5, extra=extra)
    assert sent["generationConfig"] == {"maxOutputTokens": 5, "seed": 3}
    assert sent["safetySettings"] == []


def test_openrouter_may_not_drop_parameters():
    sent = body(ask(), api="openai", model="a/b", base_url="https://openrouter.ai/api/v1")
    assert sent["provider"] == {"require_parameters": True}


async def test_a_temperature_that_would_be_ignored_halts(server):
    lane = await send(server.url, calls(1), api="gemini", model="gemini-4-neon", temperature=0)
    assert "ignores temperature" in lane.reason
    assert not server.log


@pytest.mark.parametrize(
    ("api", "base_url", "url"),
    [
        ("openai", None, "https://api.openai.com/v1/chat/completions"),
        ("openai", "http://h/v1/chat/completions/", "http://h/v1/chat/completions"),
        ("azure", "https://h/", "https://h/openai/v1/chat/completions"),
        (
            "azure",
            "https://h?api-version=2024-10-21",
            "https://h/openai/deployments/m/chat/completions?api-version=2024-10-21",
        ),
        ("anthropic", None, "https://api.anthropic.com/v1/messages"),
        ("anthropic", "http://h/v1/", "http://h/v1/messages"),
        ("gemini", "http://h", "http://h/v1/models/m:generateContent"),
        ("gemini", "http://h/v1beta", "http://h/v1beta/models/m:generateContent"),
    ],
)
def test_addresses(api, base_url, url):
    provider = provider_for(HostedModel(api=api, model="m", base_url=base_url))
    assert provider.url(provider.path(ask())) == url


CAMPUS = """
from doxa.adapters.hosted.provider import Content, Provider, Usage, chat_messages


class Campus(Provider):
    def path(self, request):
        return "/chat/completions"

    def fields(self, request):
        messages = [{"role": m.role, "content": m.content} for m in chat_messages(request)]
        return {"model": self.settings.model, "messages": messages, "max_tokens": self.cap(request)}

    def content(self, data):
        choice = data["choices"][0]
        finish = "length" if choice["finish_reason"] == "length" else "stop"
        return Content(choice["message"]["content"], finish, data["model"])

    def usage(self, data):
        return Usage(data["usage"]["prompt_tokens"], data["usage"]["completion_tokens"])
"""


@pytest.fixture
def campus(tmp_path, monkeypatch):
    """An installed package with a provider that states only what it must."""
    (tmp_path / "campus_llm.py").write_text(CAMPUS)
    (about := tmp_path / "campus_llm-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: campus-llm\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[doxa.providers]\ncampus = campus_llm:Campus\n")
    monkeypatch.syspath_prepend(tmp_path)


async def test_another_packages_provider_gets_keys_retries_and_a_budget(server, campus):
    server.fault = faults.in_turn("429", "500")
    done = await send(server.url, calls(3), api="campus", price=PRICE, dollars=1)
    assert [reply.text for reply in done.replies.values()] == ["A"] * 3
    assert sum(reply.cost for reply in done.replies.values()) == pytest.approx(server.bill(1, 4))
    assert server.log[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_provider_has_no_address_key_price_or_batches_unless_it_says_so(campus):
    model = HostedModel(api="campus", model="gpt-5.4-mini", base_url="https://llm.example.edu")
    assert (provider_for(model).key_variable, price(model)) == (None, None)
    assert provider_for(model).may_pass_cap(ask())
    with pytest.raises(ValueError, match="needs a base_url"):
        HostedModel(api="campus", model="m")
    with pytest.raises(ValueError, match="batch = true"):
        HostedModel(api="campus", model="m", base_url="http://h", batch=True)
