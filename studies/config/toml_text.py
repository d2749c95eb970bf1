"""Values as a study file spells them."""

import json
import re
from collections.abc import Iterable, Mapping

from doxa.studies.data.code_counts import in_order

_EXACT_NUMBER = re.compile(r"(?=.{1,15}$)-?[0-9]+(\.[0-9]+)?")


def string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def key(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z0-9_-]+", text) else string(text)


def strings(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(string, texts))}]"


def codes(listed: Iterable[str]) -> str:
    return (
        f"[{', '.join(c if _EXACT_NUMBER.fullmatch(c) else string(c) for c in in_order(listed))}]"
    )


def numbers_by_code(numbers: Mapping[str, float]) -> str:
    return f"{{ {', '.join(f'{key(code)} = {n:.15g}' for code, n in numbers.items())} }}"


def comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)
