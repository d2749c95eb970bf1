"""Reads the shares of a group that a reply gives to each option."""

import re
from collections.abc import Iterator, Sequence

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.studies.parsing.menu import Menu, menu_of
from doxa.studies.parsing.text import plain, why_unread
from doxa.studies.trials import Answer

TOLERANCE = 0.05
"""How far from the whole the shares may add up. Rounding explains that much, and no more."""

_ENTRY_END = re.compile(
    r"[\n;{}]|(?<=%)[,.]|(?<=[0-9])(?:, |,(?=[A-Za-z]))|(?:(?<=%)| (?=and [0-9.]{1,6}%)) ?and "
    r"|, (?=[0-9.]{1,6}%)"
)
_SHARE = re.compile(
    r"(?P<lead>[:=|] ?(?:about |~)?)?(?<![\w.])(?P<number>-?(?:[0-9]{1,3}(?:\.[0-9]{1,20})?"
    r"|\.[0-9]{1,20}))(?![0-9])(?:(?P<percent> ?%| percent)| ?/ ?(?P<whole>[1-9][0-9]{0,3}))?"
)
_BARE_LIST = re.compile(r"\[?(?:[0-9.]{1,22}%?[, \n]{0,9}+)++\]?")
_CUT_NUMBER = re.compile(r"[0-9./]{1,22}\Z")
_LONGEST_ENTRY = 500


def read_shares(reply: Reply, question: str, options: Sequence[str], lettered: bool) -> Answer:
    """Probabilities in the order of `options`. Every option needs a share, and only one."""
    text = reply.text if reply.finish == "stop" else _CUT_NUMBER.sub("", reply.text)
    entries = list(_entries(plain(visible_text(text)), menu_of(tuple(options), lettered)))
    in_percent = any(share["percent"] for _, share in entries)
    given = sorted({(index, _size(share, in_percent)) for index, share in entries})
    shares = [share for _, share in given]
    total = sum(shares)
    wholes = (100,) if in_percent else (1, 100)
    if (
        reply.finish == "refusal"
        or [index for index, _ in given] != list(range(len(options)))
        or min(shares) < 0
        or all(round(abs(total / whole - 1), 9) > TOLERANCE for whole in wholes)
    ):
        return Answer(question, why_unread(reply))
    largest = options[shares.index(max(shares))]
    return Answer(question, "ok", largest, probabilities=[share / total for share in shares])


def _entries(text: str, menu: Menu) -> Iterator[tuple[int, re.Match[str]]]:
    if _BARE_LIST.fullmatch(text):
        yield from enumerate(_SHARE.finditer(text))
        return
    for entry in _ENTRY_END.split(text):
        if shares := list(_SHARE.finditer(entry, 0, _LONGEST_ENTRY)):
            # A label may hold numbers too: "18-29: 40%".
            share = max(shares, key=lambda s: (bool(s["percent"]), bool(s["lead"]), s.start()))
            for side in (entry[: share.start()], entry[share.end() : _LONGEST_ENTRY]):
                named = {mention.value for mention in menu.mentions(side.strip(" |,-:=("))}
                if named:
                    if len(named) == 1 and (index := named.pop()) is not None:
                        yield index, share
                    break


def _size(share: re.Match[str], in_percent: bool) -> float:
    if share["whole"]:
        return float(share["number"]) / int(share["whole"]) * (100 if in_percent else 1)
    return float(share["number"])
