"""A reply whose text is fixed, but for the whole numbers and options that the model chooses."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from doxa.adapters.gguf.branches import Branch, Job, Prompt, cells
from doxa.adapters.gguf.context import Logits
from doxa.adapters.gguf.sampler import Sampler
from doxa.adapters.gguf.vocabulary import Tokens, Vocabulary
from doxa.adapters.types import Blank, Choice, Reply, RequestError

NUMBER = re.compile(r"0|-?[1-9]\d*")


class Filling(Job):
    """`prompt` ends with the first blank's text."""

    def __init__(
        self,
        prompt: Prompt,
        blanks: Sequence[Blank | Choice],
        sampler: Sampler,
        vocabulary: Vocabulary,
    ) -> None:
        if any(isinstance(blank, Blank) and blank.low > blank.high for blank in blanks):
            raise RequestError("A blank's range holds no number.")
        self._blanks, self._sampler, self._vocabulary = blanks, sampler, vocabulary
        self._leads = [
            _lead(vocabulary, prompt.text, prompt.tokens),
            *(_later_lead(vocabulary, blank.before) for blank in blanks[1:]),
        ]
        self._filled: list[str] = []
        self._written = ""
        self._open: dict[tuple[int, ...], str] = {}
        """Of a choice, the texts that can still be written, by the tokens that each has left."""
        self._count = 0
        answers = sum(_most_tokens(vocabulary, blank) for blank in blanks)
        fixed = sum(len(tokens) for tokens, _ in self._leads[1:])
        self._given = cells(self._leads[0][0]) + fixed
        self._branch = Branch([], room=fixed + answers)
        self.branches = [self._branch]
        self._open_blank()

    def reply(self) -> Reply:
        text = "".join(b.before + text for b, text in zip(self._blanks, self._filled, strict=True))
        return self._counted(Reply(text, output_tokens=self._count), self._given)

    def _open_blank(self) -> None:
        blank = self._blanks[len(self._filled)]
        self._branch.tokens += self._leads[len(self._filled)][0]
        if isinstance(blank, Choice):
            self._open = _spelt(self._vocabulary, blank.texts)
        self._branch.read_next(self._read_choice if isinstance(blank, Choice) else self._read)

    def _read_choice(self, logits: Logits) -> None:
        allowed = sorted({tokens[0] for tokens in self._open if tokens})
        if () in self._open:
            # "Agree" may be all, or the start of "Agree strongly". Any other token ends it.
            token = self._sampler.choose(logits)
            if token not in allowed:
                return self._close_blank(self._open[()])
        else:
            token = allowed[self._sampler.choose(logits[allowed])]
        self._open = {left[1:]: text for left, text in self._open.items() if left[:1] == (token,)}
        self._count += 1
        if len(self._open) > 1:
            self._branch.add_sampled(token)
            return self._branch.read_next(self._read_choice)
        ((rest, text),) = self._open.items()
        self._count += len(rest)
        for each in (token, *rest) if self._has_more() else ():
            self._branch.add_sampled(each)
        return self._close_blank(text)

    def _read(self, logits: Logits) -> None:
        allowed, whole = self._choices()
        if whole:
            # Whatever is not a digit ends the number, be it a line break, a comma or the end.
            open_logits = logits.copy()
            open_logits[_digit_tokens(self._vocabulary)] = -np.inf
            open_logits[allowed] = logits[allowed]
            token = self._sampler.choose(open_logits)
            if token not in allowed:
                return self._close_blank(self._written.strip())
        else:
            token = int(allowed[self._sampler.choose(logits[allowed])])
        self._count += 1
        self._written += self._vocabulary.numeric[token]
        if len(self._choices()[0]):
            self._branch.add_sampled(token)
            return self._branch.read_next(self._read)
        if self._has_more():
            self._branch.add_sampled(token)
        return self._close_blank(self._written.strip())

    def _has_more(self) -> bool:
        """Whether another blank follows the open one."""
        return len(self._filled) + 1 < len(self._blanks)

    def _close_blank(self, text: str) -> None:
        self._filled.append(text)
        self._written = ""
        if len(self._filled) < len(self._blanks):
            self._open_blank()

    def _choices(self) -> tuple[Tokens, bool]:
        blank, (_, space) = self._blanks[len(self._filled)], self._leads[len(self._filled)]
        assert isinstance(blank, Blank), "a choice has a reader of its own"
        return _choices(self._vocabulary, space, self._written, blank.low, blank.high)


@lru_cache(4096)
def _spelt(vocabulary: Vocabulary, texts: tuple[str, ...]) -> dict[tuple[int, ...], str]:
    return {tuple(vocabulary.following(vocabulary.literal(text))): text for text in texts}


def _most_tokens(vocabulary: Vocabulary, blank: Blank | Choice) -> int:
    if isinstance(blank, Choice):
        return max(map(len, _spelt(vocabulary, blank.texts)))
    return max(len(str(blank.low)), len(str(blank.high))) + 1


def starts_number(text: str, low: int, high: int) -> bool:
    """Whether some whole number in the range is written with this start."""
    if text.startswith("-"):
        return low < 0 and starts_number(text[1:], max(-high, 1), -low) and text[1:2] != "-"
    if not text or text == "0":
        return not text or low <= 0 <= high
    if not NUMBER.fullmatch(text):
        return False
    scales = (10**more for more in range(len(str(high))))
    return any(int(text) * scale <= high and (int(text) + 1) * scale > low for scale in scales)


@lru_cache(4096)
def _choices(
    vocabulary: Vocabulary, space: str, written: str, low: int, high: int
) -> tuple[Tokens, bool]:
    """The tokens that can continue the number, and whether it may also end here."""
    allowed = [
        token
        for token, piece in vocabulary.numeric.items()
        if (text := written + piece).startswith(space)
        and starts_number(text.removeprefix(space), low, high)
    ]
    number = written.removeprefix(space)
    return np.array(allowed, np.intp), bool(NUMBER.fullmatch(number)) and low <= int(number) <= high


@lru_cache(1)
def _digit_tokens(vocabulary: Vocabulary) -> Tokens:
    return np.array([token for token, piece in vocabulary.numeric.items() if piece.isdigit()])


def _lead(vocabulary: Vocabulary, text: str, tokens: list[int]) -> tuple[list[int], str]:
    """The tokens to feed before a number, and a last space if the model writes it as in " 50"."""
    if text.endswith(" ") and vocabulary.text(tokens[-1]) == " ":
        merged, _ = vocabulary.join(text, tokens, "1")
        if merged == 1:
            return tokens[:-1], " "
    return tokens, ""


@lru_cache(4096)
def _later_lead(vocabulary: Vocabulary, before: str) -> tuple[list[int], str]:
    text = vocabulary.literal(before)
    tokens, space = _lead(vocabulary, text, vocabulary.following(text))
    if not tokens and not space:
        raise RequestError("Two blanks need some text between them.")
    return (tokens, space) if tokens else (vocabulary.following(text), "")
