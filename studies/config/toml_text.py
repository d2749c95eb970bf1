"""Lines of a study file, for `doxa init` to write and for messages to quote.

tomlkit spells each key and value. Its tables are not used, since adding to one takes time in
proportion to its length, and a column may have thousands of labels.
"""

from typing import Any


def line(key: str, value: Any, remark: str = "") -> str:
    """Such as `values = { 1 = "Yes" }  # remark`."""
    import tomlkit  # which a study with no fault never needs

    pair = f"{tomlkit.key(key).as_string()} = {spell(value)}"
    return f"{pair}  {comment(remark)}" if remark else pair


def spell(value: Any) -> str:
    """On one line, where tomlkit would make a dict a [table]."""
    import tomlkit

    if isinstance(value, dict):
        return f"{{ {', '.join(line(*pair) for pair in value.items())} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spell, value))}]"
    return str(tomlkit.item(value).as_string())


def comment(text: str) -> str:
    """A comment has no escapes, so a line end or a control character becomes a space."""
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)
