"""The vendors' side of each provider format, for the loopback server."""

import math
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import orjson


@dataclass(slots=True)
class Asked:
    """A request, in the same terms whichever format it came in."""

    api: str  # chat, completions, responses, decisions, anthropic or gemini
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
    written_tokens: int = 0  # to the cache
    thinks: bool | None = None  # by default, only Anthropic's and Gemini's replies have thoughts
    short: bool = False  # whether unlikely tokens are left off the list
    tier: str | None = None  # the price tier, in the vendor's word


@dataclass(slots=True)
class Refuses:
    """An error in place of a reply. A `body` is sent as it is."""

    status: int
    message: str = ""
    code: str | None = None
    param: str | None = None
    body: dict | None = None


@dataclass
class PrefixCache:
    """An `answer` that reads the longest marked start that it has, and writes up to the last mark.
    A start is of no use with another schema, or until its writer's reply has begun."""

    ready_after: float = 0
    shortest: int = 1024  # tokens
    writes: int = 0
    ready: dict = field(default_factory=dict)

    def __call__(self, asked):
        body = asked.body
        turns = [body["system"]] if "system" in body else []
        turns += [turn["content"] for turn in body.get("messages") or body["input"]]
        schema = str([body.get(name) for name in ("output_config", "response_format", "text")])
        read = marked = 0
        for count, turn in enumerate(turns, 1):
            tokens = sum(len(text) for _, text in asked.messages[:count]) // 4
            if tokens >= self.shortest and re.search("cache_control|cache_breakpoint", str(turn)):
                marked, start = tokens, (schema, *asked.messages[:count])
                read = tokens if self.ready.get(start, math.inf) <= asked.at else read
        if marked > read:
            self.writes += 1
            self.ready.setdefault(start, asked.at + self.ready_after)
        return Says(cached_tokens=read, written_tokens=marked - read)


def parse(api, body):
    if api == "completions":
        messages = [("user", body["prompt"])]
        return Asked(api, body, messages, body.get("max_tokens"), body.get("logprobs", 0))
    if api == "gemini":
        turns = [body["systemInstruction"]] if "systemInstruction" in body else []
        messages = [(t.get("role", "system"), _text(t["parts"])) for t in turns + body["contents"]]
        config = body.get("generationConfig", {})
        return Asked(api, body, messages, config.get("maxOutputTokens"), config.get("logprobs", 0))
    if api in ("responses", "decisions"):
        messages = [(turn["role"], _text(turn["content"])) for turn in body["input"]]
        return Asked(
            api, body, messages, body.get("max_output_tokens"), body.get("top_logprobs", 0)
        )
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
        shares = shares | {f"~{filler}": 1e-9 for filler in range(count * (not says.short))}
        top = sorted(((t, math.log(p)) for t, p in shares.items()), key=lambda t: -t[1])[:count]
    writers = {"anthropic": _anthropic, "gemini": _gemini, "responses": _response}
    write = (writers | {"decisions": _decision}).get(asked.api, _openai)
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
        "id": "chatcmpl-1" if asked.api == "chat" else "cmpl-1",
        "service_tier": says.tier,
        "object": "chat.completion" if asked.api == "chat" else "text_completion",
        "created": 1,
        "model": f"{asked.body['model']}-served",
        "choices": [choice],
        "usage": {
            "prompt_tokens": asked.tokens,
            "completion_tokens": written,
            "total_tokens": asked.tokens + written,
            "prompt_tokens_details": _cache_counts(says),
            "completion_tokens_details": {"reasoning_tokens": written - 1 if says.thinks else 0},
        },
    }


def _cache_counts(says):
    return {"cached_tokens": says.cached_tokens, "cache_write_tokens": says.written_tokens}


def _response_usage(asked, says, written):
    return {
        "input_tokens": asked.tokens,
        "input_tokens_details": _cache_counts(says),
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": written - 1 if says.thinks else 0},
        "total_tokens": asked.tokens + written,
    }


def _response(asked, says, top, written):
    listed = [{"token": token, "logprob": value, "bytes": []} for token, value in top]
    part = {"type": "output_text", "text": says.text, "annotations": []}
    part["logprobs"] = [listed[0] | {"top_logprobs": listed}] if top else []
    if says.finish == "refusal":
        part = {"type": "refusal", "refusal": says.text}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    cut = says.finish == "length"
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": f"{asked.body['model']}-served",
        "status": "incomplete" if cut else "completed",
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": [
            {"type": "reasoning", "id": "rs_1", "summary": []},
            message | {"content": [part]},
        ],
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
        "service_tier": says.tier,
        "usage": _response_usage(asked, says, written),
    }


def _decision(asked, says, top, written):
    """The choices that `says.top` does not name share what is left."""
    (question,) = asked.body["questions"]
    values, named = sorted(c["value"] for c in question["choices"]), says.top or {says.text: 0.9}
    rest = (1 - sum(named.values())) / max(1, len(values) - len(named))
    shares = [{"value": value, "probability": named.get(value, rest)} for value in values]
    answer = {"type": "choice", "choice": says.text, "confidence": 1, "probabilities": shares}
    return {
        "model": f"{asked.body['model']}-served",
        "answers": [{"type": "refusal"} if says.finish == "refusal" else answer],
        "usage": _response_usage(asked, says, written),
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
        ][says.thinks is False :],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens"}.get(says.finish, "refusal"),
        "usage": {
            "input_tokens": asked.tokens - says.cached_tokens - says.written_tokens,
            "cache_read_input_tokens": says.cached_tokens,
            "cache_creation_input_tokens": says.written_tokens or None,
            "speed": says.tier,
            "output_tokens": written,
        },
    }


def _gemini(asked, says, top, written):
    parts = [{"text": "Perhaps Z.", "thought": True}, {"text": says.text}]
    parts, thoughts = (parts[1:], 0) if says.thinks is False else (parts, written - 1)
    # Vertex AI states the tier in a field of its own.
    tier = {"trafficType" if says.tier.isupper() else "serviceTier": says.tier} if says.tier else {}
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
            "candidatesTokenCount": written - thoughts,
            "thoughtsTokenCount": thoughts,
            **tier,
        },
    }


_ANTHROPIC_TYPES = {
    400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error",
    429: "rate_limit_error", 529: "overloaded_error",
}  # fmt: skip


def error(api, status, message, code=None, details=None, param=None):
    if api == "anthropic":
        found = {"type": _ANTHROPIC_TYPES.get(status, "api_error"), "message": message}
        details = {"details": {"error_code": code}} if code else {}
        return {"type": "error", "error": found | details}
    if api == "gemini":
        found = {"code": status, "message": message, "status": "ERROR", "details": details or []}
        return {"error": found}
    return {"error": {"message": message, "type": "error", "param": param, "code": code}}


def instant(seconds_from_now=0):
    return datetime.fromtimestamp(time.time() + seconds_from_now, UTC).isoformat()


def json_lines(rows):
    return b"".join(orjson.dumps(row) + b"\n" for row in rows)
