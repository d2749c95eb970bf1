"""Bytes as text."""


def decode(raw: bytes, encoding: str | None = None) -> str:
    """In the encoding given, or else by byte-order mark, as UTF-8, or as Windows-1252."""
    if encoding:
        return raw.decode(encoding).removeprefix("\ufeff")
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
