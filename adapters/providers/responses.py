"""OpenAI's Responses and Decisions routes, in and out of the form of its Chat Completions."""

import math
from collections.abc import Sequence

from doxa.adapters.hosted.bodies import Json
from doxa.adapters.hosted.failures import Unavailable, Unreadable
from doxa.adapters.hosted.provider import Content, given
from doxa.adapters.types import Finish, Option

FEWEST_OUTPUT_TOKENS = 16
MOST_CHOICES = 255
QUESTION = "Which of these does the assistant reply with next?"
"""A decision is made about a conversation, and not within it."""

_FINISHES: dict[str, Finish] = {"max_output_tokens": "length", "content_filter": "refusal"}


def response_request(chat: Json) -> Json:
    """Takes the body for Chat Completions. What it does not know, it passes on."""
    rest = dict(chat)
    cap = rest.pop("max_completion_tokens", None) or rest.pop("max_tokens")
    effort, form = rest.pop("reasoning_effort", None), rest.pop("response_format", None)
    if form:
        form = {"type": form["type"], **form.get("json_schema", {})}
    body = given(
        input=[_message(message) for message in rest.pop("messages")],
        max_output_tokens=max(cap, FEWEST_OUTPUT_TOKENS),
        reasoning={"effort": effort} if effort else None,
        text={"format": form} if form else None,
        include=["message.output_text.logprobs"] if rest.pop("logprobs", None) else None,
        store=False,  # This route keeps what it is sent, unless told not to.
    )
    return body | rest


def decision_request(chat: Json, options: Sequence[Option]) -> Json:
    choices = [{"value": _value(option), "description": option.label} for option in options]
    return given(
        model=chat["model"],
        input=[_message(message) for message in chat["messages"]],
        questions=[{"type": "choice", "instructions": QUESTION, "choices": choices}],
        prompt_cache_options=chat.get("prompt_cache_options"),
    )


def _value(option: Option) -> str:
    """What the prompt asks the model to say for it, such as its letter."""
    return option.spellings[0].strip()


def _message(message: Json) -> Json:
    role, content = message["role"], message["content"]
    if isinstance(content, str):
        return message
    if role == "assistant":  # Its turns take no mark for the cache.
        return {"role": role, "content": content[-1]["text"]}
    return {"role": role, "content": [_part(part) for part in content]}


def _part(part: Json) -> Json:
    if part["type"] == "text":
        return part | {"type": "input_text"}
    return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}


def response_content(data: Json) -> Content:
    finish: Finish = "stop"
    if data.get("status") == "incomplete":
        reason = data["incomplete_details"]["reason"]
        if reason not in _FINISHES:
            raise Unavailable(f"The service broke off its reply ({reason}).")
        finish = _FINISHES[reason]
    elif data.get("status", "completed") != "completed":
        raise Unavailable(f"The service's reply is {data['status']}.")
    said = [item for item in data["output"] if item["type"] == "message"]
    parts = [p for item in said if item.get("phase") != "commentary" for p in item["content"]]
    if refusals := [part["refusal"] for part in parts if part["type"] == "refusal"]:
        return Content("".join(refusals), "refusal", data.get("model"))
    positions = (parts[0].get("logprobs") if parts else None) or [{}]
    top = [(top["token"], top["logprob"]) for top in positions[0].get("top_logprobs", ())]
    return Content("".join(part["text"] for part in parts), finish, data.get("model"), top)


def decision_content(data: Json) -> Content:
    (answer,) = data["answers"]
    if answer["type"] == "refusal":
        return Content("", "refusal", data.get("model"))
    shares = {each["value"]: each["probability"] for each in answer["probabilities"]}
    return Content(answer["choice"], "stop", data.get("model"), choices=shares)


def decided(options: Sequence[Option], choices: dict[str, float]) -> list[float]:
    shares = [float(choices[_value(option)]) for option in options]
    if not (min(shares) >= 0 and math.isclose(sum(shares), 1, abs_tol=0.05)):
        raise Unreadable("The probabilities of the decision's choices do not add up to 1.")
    return [share / sum(shares) for share in shares]  # They come rounded.


def chat_usage(usage: Json) -> Json:
    return {
        "prompt_tokens": usage["input_tokens"],
        "completion_tokens": usage.get("output_tokens"),
        "prompt_tokens_details": usage.get("input_tokens_details"),
        "completion_tokens_details": usage.get("output_tokens_details"),
    }
