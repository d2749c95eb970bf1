"""Azure OpenAI: OpenAI's bodies, with its own addresses, key header and token count."""

from typing import ClassVar

from doxa.adapters.hosted.provider import Size, Usage
from doxa.adapters.models import HostedModel
from doxa.adapters.providers.openai import OpenAI


class Azure(OpenAI):
    KEY_VARIABLES: ClassVar = {
        r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com": "AZURE_OPENAI_API_KEY"
    }
    PRICE_LIST = "azure"
    BATCH_API = None

    def __init__(self, settings: HostedModel) -> None:
        super().__init__(settings)
        self.own = True

    @classmethod
    def check(cls, settings: HostedModel) -> None:
        if not settings.base_url:
            raise ValueError('Azure needs a base_url, such as "https://NAME.openai.azure.com"')
        super().check(settings)

    def root(self) -> str:
        root = super().root()
        if root not in ("", "/openai"):
            return root
        # Dated versions of the API have a route for each deployment.
        dated = self.address.query.startswith("api-version=2")
        return f"/openai/deployments/{self.settings.model}" if dated else "/openai/v1"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"api-key": key} if key else {}

    def counted(self, size: Size, usage: Usage) -> int:
        return max(size.input, usage.input) + size.cap


PROVIDER = Azure
