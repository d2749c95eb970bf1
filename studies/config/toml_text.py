"""Lines of a study file, for `doxa init` to write and for messages to quote.

tomlkit spells each key and value. Its tables are not used, since adding to one takes time in
proportion to its length, and a column may have thousands of labels.
"""

from collections.abc import Mapping
from typing import Any

import tomlkit


def line(key: str, value: Any, remark: str = "") -> str:
    """Such as `values = { 1 = "Yes" }  # remark`."""
    if isinstance(value, Mapping):
        spelt = f"{{ {', '.join(line(*pair) for pair in value.items())} }}"
    else:
        spelt = tomlkit.item(value).as_string()
    pair = f"{tomlkit.key(key).as_string()} = {spelt}"
    return f"{pair}  {comment(remark)}" if remark else pair


def comment(text: str) -> str:
    """A comment has no escapes, so a line end or a control character becomes a space."""
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)
