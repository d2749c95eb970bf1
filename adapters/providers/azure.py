"""Azure OpenAI: OpenAI's bodies, with its own addresses, key header and token count."""

import re
from typing import ClassVar

from doxa.adapters.hosted.provider import Size, Usage, is_token
from doxa.adapters.models import HostedModel
from doxa.adapters.providers.openai import RESPONSES, OpenAI


class Azure(OpenAI):
    KEY_VARIABLES: ClassVar = {
        r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com": "AZURE_OPENAI_API_KEY",
        r"\w+\.api\.cognitive\.microsoft\.com": "AZURE_OPENAI_API_KEY",
    }
    PRICE_LIST = "azure"
    BATCH_API = None

    @classmethod
    def check(cls, settings: HostedModel) -> None:
        if not settings.base_url:
            raise ValueError('Azure needs a base_url, such as "https://NAME.openai.azure.com"')
        super().check(settings)

    def is_vendor(self) -> bool:
        return True

    def root(self) -> str:
        root = super().root()
        if re.fullmatch(r"/api/projects/[^/]+", root):  # As Foundry shows a project's address.
            return f"{root}/openai/v1"
        if root not in ("", "/openai"):
            return root
        # Dated versions of the API have a route for each deployment.
        dated = self.address.query.startswith("api-version=2")
        return f"/openai/deployments/{self.settings.model}" if dated else "/openai/v1"

    def url(self, path: str) -> str:
        if path == RESPONSES and "/deployments/" in self.root():  # It has no route for each.
            root = self.root().partition("/deployments/")[0]
            return self.address._replace(path=f"{root}/v1{path}", query="").geturl()
        return super().url(path)

    def headers(self, key: str | None) -> dict[str, str]:
        return {"api-key": key} if key and not is_token(key) else super().headers(key)

    def counted(self, size: Size, usage: Usage) -> int:
        return max(size.input, usage.input) + size.cap


PROVIDER = Azure
