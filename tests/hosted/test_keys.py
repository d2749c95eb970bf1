"""Gateways' headers, key files and short-lived tokens."""

import pydantic
import pytest

from doxa.adapters.hosted.provider import provider_for
from doxa.adapters.models import HostedModel
from tests.hosted.formats import Refuses
from tests.hosted.harness import KEY, calls, lane, send, until

OLD, NEW = "eyJhbGci.first-token.c2ln", "eyJhbGci.second-token.c2ln"
SECRET = "campus/0123456789"
GATEWAY = {"header_env": {"X-Campus-Key": "CAMPUS"}, "headers": {"X-Project": "polls"}}


@pytest.fixture
def key_file(tmp_path, monkeypatch):
    monkeypatch.setenv("DOXA_KEYS", str(tmp_path))
    (path := tmp_path / "KEY").write_text(f"{OLD}\n")
    return path


@pytest.mark.parametrize("api", ["openai", "azure", "anthropic", "gemini"])
async def test_a_gateway_gets_its_headers_and_an_echo_is_blanked(server, api):
    server.answer = lambda asked: f"You sent {asked.headers['x-campus-key'].split()[1]}."
    done = await send(server.url, calls(1), api=api, keys={"CAMPUS": f"Token {SECRET}"}, **GATEWAY)
    assert (server.log[0].headers["x-project"], done.reply.text) == ("polls", "You sent [key].")


@pytest.mark.parametrize(
    ("keys", "reason"),
    [({}, "No key: set CAMPUS"), ({"CAMPUS": "two\nlines"}, "CAMPUS holds characters")],
)
async def test_a_secret_header_is_checked_like_a_key(server, keys, reason):
    assert reason in (await send(server.url, calls(1), keys=keys, **GATEWAY)).reason
    assert not server.log


def test_secret_headers_are_no_part_of_a_models_identity():
    plain = HostedModel(api="openai", model="m")
    with_secret = HostedModel(api="openai", model="m", header_env=GATEWAY["header_env"])
    assert plain.identity() == with_secret.identity() == {"api": "openai", "model": "m"}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"headers": {"Ocp-Apim-Subscription-Key": "0123"}}, "header_env"),
        ({"headers": {"X-Campus": "Bearer 0123"}}, "header_env"),
        ({"headers": {"X-Project": "a\r\nHost: b"}}, "one line"),
        ({"headers": {"X Project": "a"}}, "letters, digits"),
        ({"header_env": {"Host": "NAME"}}, "set by Doxa"),
        ({"header_env": {"X-Key": "sk-abc"}}, "not the key itself"),
        ({"header_env": {"X-Key": "../.ssh/id_rsa"}}, "name of an environment variable"),
        ({"api": "anthropic", "route": "responses"}, "route does not work"),
        ({"route": "decisions", "batch": True}, "batch"),
        ({"extra": {"options": {"num_predict": 5}}}, "max_tokens"),
    ],
)
def test_bad_settings_are_refused(keys, cause):
    with pytest.raises(pydantic.ValidationError, match=cause):
        HostedModel(**{"api": "openai", "model": "m"} | keys)


async def test_a_token_that_expires_is_read_again_from_its_file(server, key_file):
    def answer(asked):
        if len(server.log) == 10:
            key_file.write_text(NEW)
            server.key = NEW
        return "A"

    server.key, server.answer, server.latency = OLD, answer, 0.01
    done = await send(server.url, calls(40), api="azure", key=None)
    assert (len(done.replies), done.reason, len(server.answered)) == (40, None, 40)
    assert server.log[-1].headers["authorization"] == f"Bearer {NEW}"
    assert "api-key" not in server.log[-1].headers
    assert done.errors and not any(OLD in error for error in done.errors)


async def test_an_open_batch_outlasts_its_token(server, key_file):
    server.key, server.batches.held = OLD, True
    async with lane(server.url, key=None, batch=True) as run:
        run.sender.submit(calls(3))
        await until(lambda: server.batches.jobs)
        key_file.write_text(NEW)
        server.key, server.batches.held = NEW, False
        await until(lambda: len(run.replies) == 3 or run.reason)
    assert (run.reason, len(server.batches.jobs)) == (None, 1)


async def test_a_token_that_was_not_renewed_pauses_and_names_its_file(server, key_file):
    server.key = NEW
    assert str(key_file) in (await send(server.url, calls(5), key=None)).reason
    assert len(server.log) == 1


async def test_a_key_from_the_shell_is_never_swapped_for_a_files(server, key_file):
    server.key = OLD
    assert "refused the key" in (await send(server.url, calls(1), key=KEY)).reason


async def test_a_service_that_was_sent_no_key_is_not_said_to_refuse_it(server):
    server.answer = lambda asked: Refuses(401, "Authentication Fails (governor)")
    reason = (await send(server.url, calls(1), key=None, key_env=None)).reason
    assert "wants a key, and none was sent. Name its variable in the model's key_env" in reason


def test_a_regional_azure_host_gets_the_usual_key():
    model = HostedModel(
        api="azure", model="m", base_url="https://westus.api.cognitive.microsoft.com"
    )
    assert provider_for(model).key_variable == "AZURE_OPENAI_API_KEY"


@pytest.mark.parametrize("key", [KEY, OLD], ids=["key", "token"])
def test_claude_on_foundry_gets_the_header_that_anthropics_sdk_sends(key):
    import anthropic
    from anthropic._models import FinalRequestOptions

    given = {"api_key": key} if key == KEY else {"azure_ad_token_provider": lambda: key}
    with anthropic.AnthropicFoundry(resource="lab", **given) as sdk:
        sent = sdk._prepare_options(FinalRequestOptions(method="post", url="/v1/messages")).headers
    provider = provider_for(HostedModel(api="anthropic", model="m", base_url=str(sdk.base_url)))
    ours, theirs = provider.headers(key), {name.lower(): value for name, value in sent.items()}
    for name in ("authorization", "x-api-key"):
        assert ours.get(name) == theirs.get(name)
    assert provider.url("/messages") == f"{sdk.base_url}v1/messages"
