"""Check bodies against the types in the vendors' own SDKs."""

import collections.abc
import types
import typing
from functools import cache

import orjson
import typing_extensions as extensions


def check_request(api, body, headers):
    if api == "gemini":
        from google.genai import types as gemini

        assert body.keys() <= {"contents", "systemInstruction", "generationConfig"}, body.keys()
        for content in [*body["contents"], body.get("systemInstruction", {})]:
            gemini.Content.model_validate_json(orjson.dumps(content))
        gemini.GenerationConfig.model_validate(body["generationConfig"])
        return
    if api == "anthropic":
        from anthropic.types.message_create_params import MessageCreateParamsNonStreaming as Params

        if headers["anthropic-version"] == "2023-06-01":  # The SDK knows only the later version.
            body = {k: v for k, v in body.items() if k not in ("temperature", "top_p", "top_k")}
    elif api == "chat":
        from openai.types.chat.completion_create_params import (
            CompletionCreateParamsNonStreaming as Params,
        )
    elif api == "responses":
        from openai.types.responses.response_create_params import (
            ResponseCreateParamsNonStreaming as Params,
        )
    elif api == "decisions":
        from openai.types.decision_create_params import DecisionCreateParams as Params
    else:
        from openai.types.completion_create_params import (
            CompletionCreateParamsNonStreaming as Params,
        )
    assert conforms(body, Params), f"not a {Params.__name__}: {body}"


def check_reply(api, body):
    if api == "gemini":
        from google.genai.types import GenerateContentResponse as Reply
    elif api == "anthropic":
        from anthropic.types import Message as Reply
    elif api == "chat":
        from openai.types.chat import ChatCompletion as Reply
    elif api == "responses":
        from openai.types.responses import Response as Reply
    elif api == "decisions":
        from openai.types.decision import Decision as Reply
    else:
        from openai.types import Completion as Reply
    Reply.model_validate(body)


def conforms(value, kind):
    """Pydantic would check the SDKs' `Iterable` fields lazily, and let unknown keys through."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.Annotated):
        return conforms(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(conforms(value, argument) for argument in arguments)
    if origin in (typing.Literal, extensions.Literal):
        return value in arguments
    if extensions.is_typeddict(kind):
        fields = _fields(kind)
        required = {k for k, v in fields.items() if typing.get_origin(v) is typing.Required}
        known = isinstance(value, dict) and required <= value.keys() <= fields.keys()
        return known and all(conforms(item, fields[name]) for name, item in value.items())
    if origin in (dict, collections.abc.Mapping):
        return isinstance(value, dict)
    if origin:
        return isinstance(value, list) and all(conforms(item, arguments[0]) for item in value)
    return isinstance(value, int | float if kind is float else kind)


@cache
def _fields(kind):
    return extensions.get_type_hints(kind, include_extras=True)
