"""Names and labels that fit a format, and still tell columns and options apart."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence

_RESERVED = re.compile(
    # Stata's, SPSS's, and whatever begins with no letter.
    r"byte|double|float|if|in|int|long|str(l|[0-9]+)?|using|with"
    r"|all|and|by|eq|ge|gt|le|lt|ne|not|or|to|[\W\d].*|",
    re.IGNORECASE,
)
_CUT = "..."

Size = Callable[[str], int]


def in_bytes(text: str) -> int:
    return len(text.encode())


def free_name(parts: Sequence[str], taken: set[str], limit: int | None = None) -> str:
    """Takes a name that no column has yet, in any letter case.

    With a `limit` it is in plain letters, which every release of Stata and SPSS accepts.
    """
    words = [word for part in parts if (word := _word(part, plain=limit is not None))]
    if not words or _RESERVED.fullmatch("_".join(words)):
        words.insert(0, "v")
    number = 1
    while True:
        ending = f"_{number}" if number > 1 else ""
        name = (_shortened(words, limit - len(ending)) if limit else "_".join(words)) + ending
        if name.casefold() not in taken:
            taken.add(name.casefold())
            return name
        number += 1


def fitted_label(parts: Iterable[str], limit: int, size: Size = len) -> str:
    """The longest parts give way first, so that a long question leaves room for the model."""
    texts = [text for part in parts if (text := _one_line(part))]
    share = _share([size(text) for text in texts], limit - 2 * (len(texts) - 1))
    return _cut(", ".join(_cut(text, share, size) for text in texts), limit, size)


def fitted_options(options: Mapping[int, str], limit: int, size: Size = len) -> dict[int, str]:
    """R and pandas would merge options whose labels are cut to the same words, or refuse them."""
    labels = {code: fitted_label([text], limit, size) for code, text in options.items()}
    if len(set(labels.values())) == len(labels):
        return labels
    return {code: fitted_label([f"{code}. {text}"], limit, size) for code, text in options.items()}


def _word(text: str, *, plain: bool) -> str:
    if not plain:
        return re.sub(r"[\W_]+", "_", text).strip("_")
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return re.sub(r"[^A-Za-z0-9]+", "_", unaccented.replace("ß", "ss")).strip("_")


def _shortened(words: Sequence[str], limit: int) -> str:
    """A word loses its middle, since items and models tend to differ in their last letters."""
    share = max(_share([len(word) for word in words], limit - (len(words) - 1)), 2)
    tail = share // 2
    kept = (word if len(word) <= share else word[: share - tail] + word[-tail:] for word in words)
    return "_".join(kept)[:limit].rstrip("_")


def _share(sizes: Sequence[int], room: int) -> int:
    """The most that any one may have, so that together they fit."""
    for place, size in enumerate(sorted(sizes)):
        if size > (even := room // (len(sizes) - place)):
            return even
        room -= size
    return max(sizes, default=0)


def _cut(text: str, limit: int, size: Size) -> str:
    if size(text) <= limit:
        return text
    text = text[: max(limit - len(_CUT), 1)]
    while len(text) > 1 and size(text + _CUT) > limit:
        text = text[:-1]
    return text.rstrip() + _CUT


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
