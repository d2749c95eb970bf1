"""Ollama's own routes, in and out of OpenAI's form.

Its copies of OpenAI's routes cut a prompt to fit the context, and neither the reply nor its count
of tokens shows that reliably. Only its own routes can be told to refuse instead.
"""

from doxa.adapters.hosted.bodies import Json
from doxa.adapters.hosted.provider import given

PATHS = {"/chat/completions": "/api/chat", "/completions": "/api/generate"}
CURE = (
    "The prompt is longer than Ollama's context. Start Ollama with a larger "
    "OLLAMA_CONTEXT_LENGTH, or raise the model's num_ctx if it has one, and run `doxa retry`."
)

_SAMPLING = ("temperature", "top_p", "seed", "frequency_penalty", "presence_penalty")


def sent(data: Json) -> bool:
    return data.get("system_fingerprint") == "fp_ollama"


def own_request(body: Json) -> Json:
    """Takes the fields that Ollama's copy of OpenAI's API takes, with the same defaults."""
    options = {"temperature": 1, "top_p": 1} | {n: body[n] for n in _SAMPLING if n in body}
    stop, form = body.get("stop"), body.get("response_format", {})
    options |= given(num_predict=body["max_tokens"], stop=[stop] if isinstance(stop, str) else stop)
    effort = body.get("reasoning", {}).get("effort") or body.get("reasoning_effort")
    any_json = "json" if form.get("type") == "json_object" else None
    if "prompt" in body:  # Unless it is raw, it is put into the chat template.
        asked = given(prompt=body["prompt"], raw=True, top_logprobs=body.get("logprobs"))
    else:
        messages = [_message(message) for message in body["messages"]]
        asked = given(messages=messages, top_logprobs=body.get("top_logprobs"))
    return asked | given(
        model=body["model"],
        options=options,
        logprobs=bool(body.get("logprobs")),
        format=form.get("json_schema", {}).get("schema", any_json),
        think=False if effort == "none" else effort,
        stream=False,
        truncate=False,
        shift=False,  # Or else a reply that fills the context pushes the prompt out of it.
    )


def _message(message: Json) -> Json:
    if isinstance(message["content"], str):
        return message
    image, text = message["content"]
    encoded = image["image_url"]["url"].partition(",")[2]
    return {"role": message["role"], "content": text["text"], "images": [encoded]}


def openai_reply(data: Json) -> Json:
    choice = {
        "text": data["message"]["content"] if "message" in data else data["response"],
        "finish_reason": data["done_reason"] if data["done"] else "abort",
        "logprobs": {"content": data.get("logprobs")},
    }
    return {"model": data.get("model"), "choices": [choice]}


def openai_usage(data: Json) -> Json:
    return {
        "prompt_tokens": data.get("prompt_eval_count"),
        "completion_tokens": data.get("eval_count"),
    }
