"""The vendors' side of each provider format, for the loopback server."""

import math
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import orjson


@dataclass(slots=True)
class Asked:
    """A request, in the same terms whichever format it came in."""

    api: str  # chat, completions, anthropic or gemini
    body: dict
    messages: list  # of (role, text)
    cap: int | None
    top: int  # how many first tokens it wants, or 0
    path: str = ""
    headers: dict = field(default_factory=dict)
    at: float = 0
    status: int | None = None
    fault: str | None = None
    batched: bool = False
    billed: tuple | None = None  # input and output tokens

    @property
    def prompt(self):
        return "\n".join(text for _, text in self.messages)

    @property
    def tokens(self):
        return math.ceil(sum(len(text) for _, text in self.messages) / 4)


@dataclass(slots=True)
class Says:
    """What the model replies."""

    text: str = "A"
    top: dict | None = None  # first tokens and their probabilities; by default 0.9 on the text's
    finish: str = "stop"  # stop, length or refusal
    output_tokens: int | None = None
    cached_tokens: int = 0


def parse(api, body):
    if api == "completions":
        messages = [("user", body["prompt"])]
        return Asked(api, body, messages, body.get("max_tokens"), body.get("logprobs", 0))
    if api == "gemini":
        turns = [body["systemInstruction"]] if "systemInstruction" in body else []
        messages = [(t.get("role", "system"), _text(t["parts"])) for t in turns + body["contents"]]
        config = body.get("generationConfig", {})
        return Asked(api, body, messages, config.get("maxOutputTokens"), config.get("logprobs", 0))
    messages = [("system", _text(body["system"]))] if "system" in body else []
    messages += [(turn["role"], _text(turn["content"])) for turn in body["messages"]]
    cap = body.get("max_completion_tokens") or body.get("max_tokens")
    return Asked(api, body, messages, cap, body.get("top_logprobs", 0))


def _text(content):
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def output_tokens(asked, says):
    return min(says.output_tokens or max(1, len(says.text) // 4), asked.cap or math.inf)


def reply(asked, says, most_top):
    top = []
    if count := min(asked.top, most_top):
        shares = says.top or {says.text.partition(" ")[0] or says.text: 0.9}
        shares = shares | {f"~{filler}": 1e-9 for filler in range(count)}
        top = sorted(((t, math.log(p)) for t, p in shares.items()), key=lambda t: -t[1])[:count]
    write = {"anthropic": _anthropic, "gemini": _gemini}.get(asked.api, _openai)
    return write(asked, says, top, output_tokens(asked, says))


def _openai(asked, says, top, written):
    choice = {"index": 0, "finish_reason": says.finish.replace("refusal", "content_filter")}
    if asked.api == "completions":
        choice |= {"text": says.text, "logprobs": {"top_logprobs": [dict(top)]} if top else None}
    else:
        listed = [{"token": token, "logprob": value, "bytes": None} for token, value in top]
        choice["message"] = {"role": "assistant", "content": says.text, "refusal": None}
        choice["logprobs"] = {"content": [listed[0] | {"top_logprobs": listed}]} if top else None
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion" if asked.api == "chat" else "text_completion",
        "created": 1,
        "model": f"{asked.body['model']}-served",
        "choices": [choice],
        "usage": {
            "prompt_tokens": asked.tokens,
            "completion_tokens": written,
            "total_tokens": asked.tokens + written,
            "prompt_tokens_details": {"cached_tokens": says.cached_tokens},
        },
    }


def _anthropic(asked, says, top, written):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": f"{asked.body['model']}-served",
        "content": [
            {"type": "thinking", "thinking": "Perhaps Z.", "signature": "s"},
            {"type": "text", "text": says.text},
        ],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens"}.get(says.finish, "refusal"),
        "usage": {
            "input_tokens": asked.tokens - says.cached_tokens,
            "cache_read_input_tokens": says.cached_tokens,
            "cache_creation_input_tokens": None,
            "output_tokens": written,
        },
    }


def _gemini(asked, says, top, written):
    parts = [{"text": "Perhaps Z.", "thought": True}, {"text": says.text}]
    candidate = {
        "content": {"role": "model", "parts": parts},
        "finishReason": {"stop": "STOP", "length": "MAX_TOKENS"}.get(says.finish, "SAFETY"),
    }
    if top:
        listed = [{"token": token, "logProbability": value} for token, value in top]
        candidate["logprobsResult"] = {"topCandidates": [{"candidates": listed}]}
    return {
        "candidates": [candidate],
        "modelVersion": f"{asked.path.rpartition('/')[2].partition(':')[0]}-served",
        "usageMetadata": {
            "promptTokenCount": asked.tokens,
            "cachedContentTokenCount": says.cached_tokens,
            "candidatesTokenCount": 1,
            "thoughtsTokenCount": written - 1,
        },
    }


_ANTHROPIC_TYPES = {
    400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error",
    429: "rate_limit_error", 529: "overloaded_error",
}  # fmt: skip


def error(api, status, message, code=None, details=None):
    if api == "anthropic":
        found = {"type": _ANTHROPIC_TYPES.get(status, "api_error"), "message": message}
        details = {"details": {"error_code": code}} if code else {}
        return {"type": "error", "error": found | details}
    if api == "gemini":
        found = {"code": status, "message": message, "status": "ERROR", "details": details or []}
        return {"error": found}
    return {"error": {"message": message, "type": "error", "param": None, "code": code}}


def instant(seconds_from_now=0):
    return datetime.fromtimestamp(time.time() + seconds_from_now, UTC).isoformat()


def json_lines(rows):
    return b"".join(orjson.dumps(row) + b"\n" for row in rows)
