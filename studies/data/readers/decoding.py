"""Bytes as text."""

import codecs
import re
from typing import NamedTuple

from doxa.errors import InputError

UTF8, WESTERN = "UTF-8", "Windows-1252"
NAME_IT = "name the file's encoding, such as cp1251, with --encoding or under data.encoding"

_FOLLOWER = f"[{bytes(range(0x80, 0xC0)).decode(WESTERN, 'ignore')}]"
UTF8_LETTER = re.compile(f"[Â-ß]{_FOLLOWER}|[à-ï]{_FOLLOWER}{{2}}|[ð-ô]{_FOLLOWER}{{3}}")
"""How Windows-1252 shows a letter of UTF-8: "Ã©" for "é"."""
# Western text has the same bytes by chance where punctuation follows an accent, as in „weiß“.
_BY_CHANCE = "[Ä-ï][\xa0«»‘’“”…–—°®™]"
MISREAD_UTF8 = re.compile(f"(?!(?=[Ä-ß]){_BY_CHANCE}|{_BY_CHANCE}{{2}})(?:{UTF8_LETTER.pattern})")
OTHER_SCRIPT = re.compile("[À-ÿ]{4}")
"""How Windows-1252 shows a word of Cyrillic, Greek or Arabic. No Western word looks so."""


class Decoded(NamedTuple):
    text: str
    encoding: str


class UndecodableError(InputError):
    def __init__(self, error: UnicodeDecodeError, encoding: str) -> None:
        before = error.object[: error.start].decode(encoding, "replace")
        self.line = len(re.findall(r"\r\n?|\n", before)) + 1
        super().__init__(
            f"line {self.line}: the byte 0x{error.object[error.start]:02X} is not {encoding} text. "
            f"If it is a stray one, type that letter again. Otherwise {NAME_IT}."
        )


def decode(raw: bytes, encoding: str | None = None) -> Decoded:
    """In the encoding given, or else by byte-order mark, as UTF-8, or as Windows-1252."""
    if encoding:
        try:
            return Decoded(raw.decode(encoding).removeprefix("\ufeff"), encoding)
        except UnicodeDecodeError as error:
            raise UndecodableError(error, encoding) from None
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"])
    text, name = found.unicode_markup or "", found.original_encoding or ""
    if name.startswith("utf") and not found.contains_replacement_characters:
        return Decoded(text, name.upper())
    # Nearly any bytes can be read as Windows-1252, so the result has to bear it out.
    misread = MISREAD_UTF8.search(text) or OTHER_SCRIPT.search(text)
    if name == "windows-1252" and not misread and not raw.startswith(codecs.BOM_UTF8):
        return Decoded(text, WESTERN)
    return decode(raw, UTF8)  # which names the line


def check_encoding(name: str) -> None:
    try:
        b"a".decode(name, "ignore")
    except LookupError:
        raise InputError(
            f'There is no encoding "{name}". Usual ones are utf-8, cp1252, cp1251 and shift_jis.'
        ) from None
