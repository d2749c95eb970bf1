"""Ollama's own routes, in and out of OpenAI's form.

Its copies of OpenAI's routes cut a prompt to fit the context, and neither the reply nor its count
of tokens shows that reliably. Only its own routes can be told to refuse instead.
"""

from doxa.adapters.hosted.bodies import Json
from doxa.adapters.hosted.failures import BadSetting
from doxa.adapters.hosted.provider import given

PATHS = {"/chat/completions": "/api/chat", "/completions": "/api/generate"}
CURE = (
    "The prompt is longer than Ollama's context. Start Ollama with a larger "
    "OLLAMA_CONTEXT_LENGTH, or raise the model's num_ctx if it has one, and run `doxa retry`."
)

EFFORTS = {"minimal": "low", "xhigh": "max"}
"""Its copy of OpenAI's routes reads these so, and its own refuse them."""

_SAMPLING = ("temperature", "top_p", "seed", "stop", "frequency_penalty", "presence_penalty")
_OWN_OPTIONS = (
    "top_k", "min_p", "typical_p", "repeat_penalty", "repeat_last_n", "num_ctx", "num_keep",
    "num_batch", "num_gpu", "main_gpu", "num_thread", "use_mmap",
)  # fmt: skip
_OWN_FIELDS = ("think", "keep_alive", "options")
_READ = ("reasoning", "reasoning_effort", "response_format", "logprobs", "top_logprobs")
_IDLE = ("store", "user", "metadata")
"""Ollama has no use for these, and they change no reply."""


def sent(data: Json) -> bool:
    return data.get("system_fingerprint") == "fp_ollama"


def is_own_reply(data: Json) -> bool:
    return "done" in data and "choices" not in data


def only_on_own_routes(extra: Json) -> list[str]:
    return [name for name in extra if name in (*_OWN_OPTIONS, *_OWN_FIELDS)]


def own_request(body: Json, extra: Json) -> Json:
    """Takes the body for its copy of OpenAI's API, with the same defaults, and the study's `extra`
    that has been merged into it."""
    known = (*_SAMPLING, *_OWN_OPTIONS, *_OWN_FIELDS, *_READ, *_IDLE)
    if unknown := [name for name in extra if name not in known]:
        raise BadSetting(
            f"Ollama would drop extra.{unknown[0]} without saying so. Remove it from the study, or "
            "put it in extra.options if your Ollama has such an option."
        )
    options = {"temperature": 1, "top_p": 1}
    options |= {name: body[name] for name in (*_SAMPLING, *_OWN_OPTIONS) if name in body}
    cap = body.get("max_tokens") or body["max_completion_tokens"]
    stop, form = body.get("stop"), body.get("response_format", {})
    options |= given(num_predict=cap, stop=[stop] if isinstance(stop, str) else stop)
    effort = body.get("reasoning", {}).get("effort") or body.get("reasoning_effort")
    any_json = "json" if form.get("type") == "json_object" else None
    if "prompt" in body:  # Unless it is raw, it is put into the chat template.
        asked = given(prompt=body["prompt"], raw=True, top_logprobs=body.get("logprobs"))
    else:
        messages = [_message(message) for message in body["messages"]]
        asked = given(messages=messages, top_logprobs=body.get("top_logprobs"))
    return asked | given(
        model=body["model"],
        options=options | body.get("options", {}),
        logprobs=bool(body.get("logprobs")),
        format=form.get("json_schema", {}).get("schema", any_json),
        think=body.get("think", False if effort == "none" else EFFORTS.get(effort or "", effort)),
        keep_alive=body.get("keep_alive"),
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
    said = data.get("message") or {"content": data["response"]}
    choice = {
        "message": {"content": said["content"], "reasoning": said.get("thinking")},
        "finish_reason": data["done_reason"] if data["done"] else "abort",
        "logprobs": {"content": data.get("logprobs")},
    }
    return {"model": data.get("model"), "choices": [choice]}


def openai_usage(data: Json) -> Json:
    return {
        "prompt_tokens": data.get("prompt_eval_count"),
        "completion_tokens": data.get("eval_count"),
    }
