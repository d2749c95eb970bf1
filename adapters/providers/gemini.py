"""Google's generateContent API, at its own address and on Vertex AI."""

import re
from typing import ClassVar
from urllib.parse import quote

from doxa.adapters.hosted import provider
from doxa.adapters.hosted.bodies import Json
from doxa.adapters.hosted.failures import Filtered, Unavailable
from doxa.adapters.hosted.provider import Content, Provider, Size, Usage, given, is_token
from doxa.adapters.types import Finish, Message, Request, SetupError

_BLOCKS = (
    "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "ESCALATION",
    "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT",
)  # fmt: skip
_FINISHES: dict[str, Finish] = {"STOP": "stop", "MAX_TOKENS": "length", "CONTINUATION": "length"}
_VERTEX_REGIONS = r"[\w-]+-aiplatform\.googleapis\.com|aiplatform\.\w+\.rep\.googleapis\.com"
_VERTEX = rf"aiplatform\.googleapis\.com|{_VERTEX_REGIONS}"


class Gemini(Provider):
    HOME = "https://generativelanguage.googleapis.com"
    KEY_VARIABLES: ClassVar = {
        r"generativelanguage\.googleapis\.com": "GEMINI_API_KEY",
        _VERTEX: "VERTEX_API_KEY",
    }
    PRICE_LIST = "google"
    REGIONAL_HOSTS = _VERTEX_REGIONS
    PRIORITY_FACTOR = 1.8

    def root(self) -> str:
        root = re.sub(r"/models(/[^/]*)?$", "", super().root())
        if "/projects/" in root or re.fullmatch(_VERTEX, self.address.hostname or ""):
            if not re.search(r"/v\d\w*(/|$)", root):
                gateway, projects, rest = root.partition("/projects/")
                root = f"{gateway}/v1{projects}{rest}"
            return root if "/publishers/" in root else f"{root}/publishers/google"
        if re.search(r"/v\d\w*(/publishers/\w+)?$", root):
            return root
        return root + ("/v1beta" if self.settings.model.endswith("-latest") else "/v1")

    def path(self, request: Request) -> str:
        return f"/models/{quote(self.settings.model.removeprefix('models/'))}:generateContent"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"x-goog-api-key": key} if key and not is_token(key) else super().headers(key)

    def counted(self, size: Size, usage: Usage) -> int:
        return usage.input

    def fields(self, request: Request) -> Json:
        messages = provider.chat_messages(request)
        system = [part for m in messages if m.role == "system" for part in _parts(m)]
        return given(
            contents=[
                {"role": "user" if m.role == "user" else "model", "parts": _parts(m)}
                for m in messages
                if m.role != "system"
            ],
            systemInstruction={"parts": system} if system else None,
            generationConfig=self._config(request),
        )

    def _config(self, request: Request) -> Json:
        settings = self.settings
        config = given(temperature=settings.temperature, topP=settings.top_p)
        if request.options:
            config |= {"responseLogprobs": True, "logprobs": self.top_tokens}
        if request.schema:
            config |= {"responseMimeType": "application/json", "responseJsonSchema": request.schema}
        if self.reasoning:
            config["thinkingConfig"] = _thinking(self.reasoning)
        return config | {"maxOutputTokens": self.cap(request)}

    def content(self, data: Json) -> Content:
        served_model = data.get("modelVersion")
        if reason := (data.get("promptFeedback") or {}).get("blockReason"):
            raise Filtered(f"Google blocked the prompt ({reason}).")
        candidate = data["candidates"][0]
        parts = (candidate.get("content") or {}).get("parts") or ()
        text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
        positions = (candidate.get("logprobsResult") or {}).get("topCandidates") or [{}]
        # Google's JSON leaves out zeros and empty strings.
        top = [
            (token.get("token", ""), token.get("logProbability", 0))
            for token in positions[0].get("candidates", ())
        ]
        return Content(text, _finish(candidate.get("finishReason", "STOP")), served_model, top)

    def usage(self, data: Json) -> Usage | None:
        if not (usage := data.get("usageMetadata")):
            return None
        # Vertex AI has ON_DEMAND_PRIORITY where Google's own address has "priority".
        tier = (usage.get("serviceTier") or usage.get("trafficType") or "").lower()
        return Usage(
            usage.get("promptTokenCount", 0),
            usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0),
            usage.get("cachedContentTokenCount", 0),
            reasoning=usage.get("thoughtsTokenCount", 0),
            tier=tier.removeprefix("on_demand_") or None,
        )


def _parts(message: Message) -> list[Json]:
    text = {"text": message.content or "..."}  # An empty part is refused.
    if message.image is None:
        return [text]
    mime_type, data = provider.inline_image(message.image)
    return [{"inlineData": {"mimeType": mime_type, "data": data}}, text]


def _thinking(reasoning: str) -> Json:
    if reasoning == "none":
        return {"thinkingBudget": 0}
    if reasoning.isdecimal():
        return {"thinkingBudget": int(reasoning)}
    return {"thinkingLevel": reasoning.upper()}


def _finish(reason: str) -> Finish:
    if reason in _BLOCKS:
        return "refusal"
    if reason == "PUP_LIMITED_DISABLED":
        raise SetupError("Google has restricted this account under its prohibited use policy.")
    if reason not in _FINISHES:
        raise Unavailable(f"The service broke off its reply ({reason}).")
    return _FINISHES[reason]


PROVIDER = Gemini
