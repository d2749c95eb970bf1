"""The keys of a study's `[models.NAME]` tables."""

import re
from typing import Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from doxa import plugins
from doxa.errors import InputError
from doxa.settings import Settings

NESTED_SETTINGS = ("generationConfig", "options")
"""The tables of `extra` in which Gemini and Ollama take their sampling settings."""


class ModelSettings(Settings):
    OPERATING: ClassVar[set[str]] = set()
    """Keys that cannot change a reply."""

    temperature: float | None = None

    @property
    def samples(self) -> bool:
        """Whether its written replies are draws, and not its likeliest answers."""
        return self.temperature != 0

    def identity(self) -> dict[str, Any]:
        """The settings that can change a reply. Files count by content, which is added apart."""
        return self.model_dump(mode="json", exclude=self.OPERATING, exclude_defaults=True)


class SampledModel(ModelSettings):
    temperature: float | None = Field(None, ge=0)
    """Sampling temperature. Local models default to 1; hosted ones to the vendor's default."""
    top_p: float | None = Field(None, gt=0, le=1)
    """Nucleus sampling. Local models are untrimmed by default."""
    max_tokens: int | None = Field(None, ge=1)
    """The most tokens in a reply, reasoning included."""


class GgufModel(SampledModel):
    OPERATING: ClassVar[set[str]] = {
        "gguf", "mmproj", "threads", "gpu_layers", "context", "ray", "replicas",
    }  # fmt: skip

    gguf: str
    """A model file, relative to the study, or `hf:OWNER/REPO/FILE.gguf`; or `demo`, for the
    very small model that `doxa demo` uses."""
    mmproj: str | None = None
    """A vision model's projector file, named in the same way."""
    context: int | None = Field(None, ge=16)
    """The longest prompt plus reply, in tokens. Default: what the model was trained on."""
    threads: int | None = Field(None, ge=1)
    """Default: all cores."""
    gpu_layers: int | None = Field(None, ge=0)
    """Layers to put on the GPU. Default: all, where the build has one."""
    ray: str | None = None
    """Run on the Ray cluster at this address, such as `auto`. Needs the `ray` extra."""
    replicas: int = Field(1, ge=1, le=256)
    """Copies of the model to run on the Ray cluster."""
    reasoning: str | None = None
    """`none` has a thinking model write its answer at once. Any other word, such as `low`, goes to
    a chat template that takes a reasoning effort."""

    @model_validator(mode="after")
    def _replicas_need_ray(self) -> Self:
        if self.replicas > 1 and self.ray is None:
            raise ValueError("replicas run on a Ray cluster, so give its address as `ray`")
        return self


class Price(Settings):
    input: float = Field(ge=0)
    """Dollars per million input tokens."""
    output: float = Field(ge=0)
    """Dollars per million output tokens."""
    cached_input: float | None = Field(None, ge=0)
    """Dollars per million input tokens read from the vendor's cache. Default: as `input`."""


class HostedModel(SampledModel):
    OPERATING: ClassVar[set[str]] = {
        "key_env", "header_env", "rpm", "tpm", "concurrency", "timeout", "price", "batch",
    }  # fmt: skip

    api: str
    """The provider: `openai` (for compatible servers too), `azure`, `anthropic`, `gemini`, or one
    from another package."""
    model: str
    """The model's name at the service. On Azure, the deployment's."""
    base_url: str | None = None
    """The service's address, if it is not the vendor's own."""
    key_env: str | None = None
    """The environment variable that holds the key. The vendor's usual one is the default, and
    goes only to the vendor's own host."""
    header_env: dict[str, str] = {}
    """Secret headers for a gateway, each with the environment variable that holds its value."""
    headers: dict[str, str] = {}
    """Headers that are no secret, such as a project's name."""
    route: Literal["chat", "completions", "responses", "decisions"] | None = None
    """Which of OpenAI's routes to use. `decisions` is another way of getting probabilities.
    Default: learned from the service."""
    rpm: float | None = Field(None, gt=0)
    """Requests a minute. Default: learned from the service."""
    tpm: float | None = Field(None, gt=0)
    """Tokens a minute. Default: learned from the service."""
    concurrency: int = Field(64, ge=1, le=4096)
    """The most requests in flight."""
    timeout: float = Field(600, gt=0)
    """Seconds that one request may take in all."""
    price: Price | None = None
    """The standard price, which batches halve. Default: the vendor's list price, if known."""
    batch: bool = False
    """Use the batch API of OpenAI or Anthropic: half the price, within a day."""
    structured: bool = False
    """Hold text answers to the options with a JSON schema."""
    reasoning: str | None = None
    """Reasoning effort, in the vendor's words, such as `none`, `low` or `high`."""
    extra: dict[str, Any] = {}
    """Further parameters, merged into each request's body. From a `seed`, each request gets one
    of its own."""

    @field_validator("api")
    @classmethod
    def _check_provider(cls, name: str) -> str:
        try:
            plugins.find(plugins.PROVIDERS, name)
        except InputError as error:
            raise ValueError(str(error)) from None
        return name

    @field_validator("base_url")
    @classmethod
    def _check_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if "@" in parts.netloc or not re.fullmatch(r"(api-version=[\w.-]+)?", parts.query):
            raise ValueError("leave keys and passwords out of the address, and use key_env")
        web = parts.scheme in ("http", "https") and re.fullmatch(r"[!-~]+", url)
        if not (web and parts.hostname and parts.port != 0):
            raise ValueError('give a whole address, such as "http://127.0.0.1:8000/v1"')
        return url

    @field_validator("key_env")
    @classmethod
    def _check_variable(cls, name: str | None) -> str | None:
        # Some keys would pass for names, but for a long run of mixed letters and digits.
        like_a_key = r"(?=[^_]*[a-z])(?=[^_]*\d)[^_]{20}|^AIza"
        if name is not None and (not name.isidentifier() or re.search(like_a_key, name)):
            raise ValueError("give the name of an environment variable, not the key itself")
        return name

    @field_validator("header_env")
    @classmethod
    def _check_secret_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, variable in headers.items():
            _check_header(name)
            cls._check_variable(variable)
        return headers

    @field_validator("headers")
    @classmethod
    def _check_plain_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            _check_header(name)
            # A study file is stored with its run, and is often published.
            secret = re.search("auth|key|token|secret|passw|cookie", name, re.IGNORECASE)
            if secret or re.match(r"Bearer |Basic |sk-|eyJ", value):
                raise ValueError(f"{name} looks like a secret, so name its variable in header_env")
            if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
                raise ValueError(f"{name} must be one line of ASCII, with no space at either end")
        return headers

    @field_validator("extra")
    @classmethod
    def _check_extra(cls, extra: dict[str, Any]) -> dict[str, Any]:
        # These would change what a request can cost, or what its reply means, unseen.
        nested = (extra.get(name) for name in NESTED_SETTINGS)
        for name in [*extra, *(key for each in nested if isinstance(each, dict) for key in each)]:
            if re.fullmatch(r"(?i)max_?(completion|output)?_?tokens|n(um)?_predict", name):
                raise ValueError(f"set max_tokens beside model, instead of {name} here")
            if name in ("n", "n_cmpl", "best_of", "candidateCount"):
                raise ValueError(f"use repeats in the design, instead of {name}")
            if name in ("model", "messages", "prompt", "contents", "input", "stream"):
                raise ValueError(f"{name} is set by Doxa")
        return extra

    @model_validator(mode="after")
    def _check_api(self) -> Self:
        plugins.find(plugins.PROVIDERS, self.api).check(self)
        return self


def _check_header(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
        raise ValueError("a header's name has only letters, digits and hyphens")
    if re.fullmatch(r"(?i)host|connection|content-.*|(transfer|accept)-encoding", name):
        raise ValueError(f"{name} is set by Doxa")


class RecordedModel(ModelSettings):
    OPERATING: ClassVar[set[str]] = {"recorded", "where", "columns"}

    recorded: str
    """A table of replies, with a row per reply or a column per question; or exported `calls`."""
    where: str | None = None
    """A SQL condition that picks this model's rows, where the file holds others too."""
    columns: dict[str, str] = {}
    """The file's column for `unit`, `question`, `text` or a question, where it has another name."""
    temperature: float | None = Field(None, ge=0)
    """The temperature that they were asked at. At 0 they are top answers, and otherwise draws."""
