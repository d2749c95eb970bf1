"""Reads the shares of a group that a reply gives to each option."""

import re
from collections.abc import Iterator, Sequence

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.english import compiled
from doxa.studies.replies.mentions import MarkedReply
from doxa.studies.replies.menu import Menu
from doxa.studies.replies.plain_text import plain

TOLERANCE = 0.05
"""How far from the whole the shares may add up. Rounding explains that much, and no more."""

_ENTRY_END = re.compile(
    r"[\n;{}]|(?<=%)[,.]|(?<=[0-9])(?:, |,(?=[^\W\d]|[0-9]{1,3}:))"
    r"|(?:(?<=%)| (?=and [0-9.]{1,6}%)) ?and |, (?=[0-9.]{1,6}%)"
)
_SHARE = re.compile(
    r"(?P<lead>[:=|] ?(?:about |~)?)?(?<![\w.])(?P<number>-?(?:[0-9]{1,3}(?:\.[0-9]{1,20})?"
    r"|\.[0-9]{1,20})(?:[eE][-+]?[0-9]{1,2})?)(?![0-9])"
    r"(?:(?P<percent> ?%| percent)| ?/ ?(?P<whole>[1-9][0-9]{0,3}))?"
)
_DECIMAL_COMMA = re.compile(r"((?:[:=|(]| -) ?[0-9]{1,3}),([0-9]{1,4})(?![0-9]|:|\.[0-9])")
_BARE_LIST = re.compile(r"\[?(?:[0-9.]{1,22}(?:e-?[0-9]{1,2})?%?[, \n]{0,9}+)++\]?")
_RANGE_START = re.compile(r"[:=|] ?[0-9.]{1,9}%? ?(?:-|to) ?\Z")
_CUT_NUMBER = re.compile(r"[0-9./]{1,22}\Z")
_LONGEST_ENTRY = 500  # a longer one is prose

_ABOUT = r"(?:(?:about|around|approximately|roughly)\b)?"
_PEOPLE = r"(?:(?:of (?:them|the )?)?(?:people|respondents|voters)? ?)"
_CHOOSE = (
    r"(?:(?:would|will) )?(?:(?:vote|choose|chose|pick|select|say|said|answer|prefer|be|are|go)"
    r"(?:e?d)? )?(?:(?:for|with) )?"
)
_OPTION = r"(?:option )?@(?:\W{1,3}@)?"
_BEFORE_SHARE = compiled(
    rf"(?:[^@]{{0,200}}: )?[-#>•|(\[ ]*+(?:[0-9]{{1,2}}[.)|] ?|[0-9]{{1,2}} \| )?{_OPTION}"
    rf"(?: ?\([^()@]{{1,80}}\))?\W*+(?:(?:gets?|would get|at|with) )?{_ABOUT}\W*+"
    r"(?:[0-9]{1,3} (?:people |respondents )?\()?"
)
_ROW_ENDS = compiled(rf" ?{_PEOPLE}(?:\Z|[^\w -]|- \D|\w{{1,20}}\W*+\Z)")
_AFTER_SHARE = compiled(rf"[^\w@]*+{_PEOPLE}{_CHOOSE}{_OPTION}\W*+")
"""A share goes with an option in a row, or by words that choose it: not "40% despise @"."""

Entry = tuple[str, re.Match[str]]


def read_shares(reply: Reply, menu: Menu, order: Sequence[str]) -> Answer:
    """Probabilities in the order shown. Every option needs a share, and only one."""
    question = menu.question
    text = reply.text if reply.finish == "stop" else _CUT_NUMBER.sub("", reply.text)
    text = _DECIMAL_COMMA.sub(r"\1.\2", plain(visible_text(text)))
    entries = list(_entries(text, menu, order))
    if _BARE_LIST.fullmatch(text) and len(listed := list(_SHARE.finditer(text))) == len(order):
        entries = list(zip(order, listed, strict=True))
    in_percent = any(share["percent"] for _, share in entries)
    given = sorted({(order.index(option), _size(share, in_percent)) for option, share in entries})
    shares = [share for _, share in given]
    total = sum(shares)
    wholes = (100,) if in_percent else (1, 100)
    if (
        reply.finish == "refusal"
        or [index for index, _ in given] != list(range(len(order)))
        or min(shares) < 0
        or all(round(abs(total / whole - 1), 9) > TOLERANCE for whole in wholes)
    ):
        return question.unread(reply)
    largest = order[shares.index(max(shares))]
    probabilities = [share / total for share in shares]
    return Answer(question.name, "ok", largest, probabilities=probabilities, read_by="shares")


def _entries(text: str, menu: Menu, order: Sequence[str]) -> Iterator[Entry]:
    for entry in _ENTRY_END.split(text):
        shares = list(_SHARE.finditer(entry)) if len(entry) <= _LONGEST_ENTRY else []
        if not shares:
            continue
        # A label may hold numbers too: "18-29: 40%".
        share = max(shares, key=lambda s: (bool(s["percent"]), bool(s["lead"]), s.start()))
        before, after = entry[: share.start()], entry[share.end() :]
        if _RANGE_START.search(before):
            continue
        option = _named(before, _BEFORE_SHARE, menu, order) if _ROW_ENDS.match(after) else None
        if option is None and not menu.question.language.negation.search(before):
            option = _named(after, _AFTER_SHARE, menu, order)
        if option is not None:
            yield option, share


def _named(side: str, form: re.Pattern[str], menu: Menu, order: Sequence[str]) -> str | None:
    """The one option on this side of a share, if nothing else is said there."""
    side = side.strip(" |,-:=")
    marked = MarkedReply(side, menu.mentions(side.rstrip("( "), order), menu.question)
    options = {mention.value for mention in marked.mentions.values()}
    return options.pop() if len(options) == 1 and form.fullmatch(marked.text) else None


def _size(share: re.Match[str], in_percent: bool) -> float:
    if share["whole"]:
        return float(share["number"]) / int(share["whole"]) * (100 if in_percent else 1)
    return float(share["number"])
