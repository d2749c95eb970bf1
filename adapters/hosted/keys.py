"""A model's key and secret headers: where they come from, and keeping them out of the store."""

import os
from collections.abc import Mapping
from pathlib import Path

from doxa.adapters.hosted.provider import Provider
from doxa.adapters.types import SetupError

SECRET_FROM = 8
"""A shorter key is a placeholder such as "none", and blanking it would damage replies."""
LONGEST_KEY = 16_384
"""Bytes. Entra ID's tokens take a few thousand."""


class Keys:
    """A variable that the user's shell did not hand over is read from the file with its name."""

    def __init__(self, provider: Provider, handed: Mapping[str, str]) -> None:
        self._provider = provider
        self._handed = {name: value.strip() for name, value in handed.items() if value.strip()}
        self._values: dict[str, str] = {}
        self._secrets: list[bytes] = []
        self._fault: str | None = None
        self.version = 0
        """Goes up whenever a value changes."""
        self.reread()

    @property
    def key(self) -> str | None:
        return self._values.get(self._provider.key_variable or "") or None

    @property
    def sent(self) -> dict[str, str]:
        """By variable, those that have a value."""
        return {name: value for name, value in self._values.items() if value}

    def source(self, variable: str) -> str:
        return "the shell" if variable in self._handed else str(_file(variable))

    def reread(self) -> None:
        """A key from the shell is never swapped for a file's, which may be another account's."""
        values, self._fault = {}, None
        for name in self._provider.secret_variables():
            try:
                # A file is empty for a moment while a new token is written to it.
                values[name] = self._handed.get(name) or _read(name) or self._values.get(name, "")
            except OSError as error:
                values[name] = ""
                self._fault = f"The key file {error.filename} cannot be read: {error.strerror}."
        self._fault = self._fault or self._fault_in(values)
        if values == self._values:
            return
        self._values, self.version = values, self.version + 1
        # A header's value may be a word such as "Bearer", and then the secret itself.
        parts = {part for value in self.sent.values() for part in (value, value.split()[-1])}
        plain = {part.encode(errors="replace") for part in parts if len(part) >= SECRET_FROM}
        escaped = {secret.replace(b"/", rb"\/") for secret in plain}  # As some JSON has it.
        self._secrets = sorted({*self._secrets, *plain, *escaped}, key=len, reverse=True)

    def check(self) -> None:
        if self._fault:
            raise SetupError(self._fault)

    def _fault_in(self, values: Mapping[str, str]) -> str | None:
        settings = self._provider.settings
        named = {settings.key_env, *settings.header_env.values()}
        for name, value in values.items():
            # A secret header may stand in for the vendor's usual key.
            if not value and (name in named or not settings.header_env):
                return f"No key: set {name} and run the study again."
            if not (value.isascii() and value.isprintable() and len(value) <= LONGEST_KEY):
                return f"{name} holds characters that no key has. Copy it again."
        return None

    def headers(self) -> dict[str, str]:
        """The provider's own, and over them the study's."""
        settings = self._provider.settings
        secret = {header: self._values[name] for header, name in settings.header_env.items()}
        own = {name.lower(): value for name, value in (settings.headers | secret).items()}
        return self._provider.headers(self.key) | own

    def scrubbed(self, body: bytes) -> bytes:
        for secret in self._secrets:
            body = body.replace(secret, b"[key]")
        return body


def keys_folder() -> Path:
    if folder := os.environ.get("DOXA_KEYS"):
        return Path(folder).expanduser()
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "doxa" / "keys"


def _file(variable: str) -> Path | None:
    """A study names only the variable, so that it can have no other file sent anywhere."""
    files = [keys_folder() / variable]
    # systemd's credentials are copies, made when the service started. A folder loaded as the
    # credential "keys" gives files named keys_NAME.
    if credentials := os.environ.get("CREDENTIALS_DIRECTORY"):
        files += [Path(credentials, name) for name in (variable, f"keys_{variable}")]
    # Unlike `Path.is_file`, this does not fail on a folder that the service may not enter.
    return next(filter(os.path.isfile, files), None)


def _read(variable: str) -> str:
    """Never from the environment, which is that of whichever shell happened to start the daemon."""
    if (path := _file(variable)) is None:
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(2 * LONGEST_KEY).strip()
