"""Google's generateContent API."""

import re
from typing import ClassVar
from urllib.parse import quote

from doxa.adapters.hosted import provider
from doxa.adapters.hosted.bodies import Json
from doxa.adapters.hosted.failures import Filtered, Unavailable
from doxa.adapters.hosted.provider import Content, Provider, Size, Usage, given
from doxa.adapters.types import Finish, Message, Request, SetupError

_BLOCKS = (
    "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "ESCALATION",
    "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT",
)  # fmt: skip
_FINISHES: dict[str, Finish] = {"STOP": "stop", "MAX_TOKENS": "length", "CONTINUATION": "length"}
_IGNORES_SAMPLING = re.compile(r"gemini-(3\.5-flash-lite|3\.[6-9]|[4-9])")


class Gemini(Provider):
    HOME = "https://generativelanguage.googleapis.com"
    KEY_VARIABLES: ClassVar = {r"generativelanguage\.googleapis\.com": "GEMINI_API_KEY"}
    PRICE_LIST = "google"

    def root(self) -> str:
        root = super().root()
        if re.search(r"/v\d\w*$", root):
            return root
        return root + ("/v1beta" if self.settings.model.endswith("-latest") else "/v1")

    def path(self, request: Request) -> str:
        return f"/models/{quote(self.settings.model.removeprefix('models/'))}:generateContent"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"x-goog-api-key": key} if key else {}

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
        if config and _IGNORES_SAMPLING.search(settings.model):
            raise SetupError(
                f"{settings.model} ignores temperature and top_p without saying so. "
                "Remove them from the study."
            )
        if request.options:
            config |= {"responseLogprobs": True, "logprobs": self.top_tokens}
        if request.schema:
            config |= {"responseMimeType": "application/json", "responseJsonSchema": request.schema}
        if settings.reasoning:
            config["thinkingConfig"] = _thinking(settings.reasoning)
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
        return Usage(
            usage.get("promptTokenCount", 0),
            usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0),
            usage.get("cachedContentTokenCount", 0),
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
