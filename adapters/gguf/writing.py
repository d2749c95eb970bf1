"""A reply that the model writes freely."""

from collections.abc import Callable, Sequence

from doxa.adapters.gguf.branches import Branch, Job, Prompt, cells
from doxa.adapters.gguf.context import Logits
from doxa.adapters.gguf.sampler import Sampler
from doxa.adapters.gguf.vocabulary import Vocabulary
from doxa.adapters.types import Finish, Reply


class Writing(Job):
    def __init__(
        self,
        prompt: Prompt,
        cap: int,
        stop: Sequence[str],
        sampler: Sampler,
        vocabulary: Vocabulary,
        present: Callable[[str], str],
    ) -> None:
        self._cap, self._sampler, self._vocabulary = cap, sampler, vocabulary
        self._stop = [text for text in stop if text]
        self._present = present
        self._given = cells(prompt.tokens)
        self._written = bytearray()
        self._count = 0
        self._finish: Finish = "stop"
        self._branch = Branch(list(prompt.tokens), room=cap - 1)
        self._branch.read_next(self._read)
        self.branches = [self._branch]

    def reply(self) -> Reply:
        text = self._text()
        reply = Reply(text[: self._stop_at(text)], finish=self._finish, output_tokens=self._count)
        return self._counted(reply, self._given)

    def _read(self, logits: Logits) -> None:
        token = self._sampler.choose(logits)
        self._count += 1
        if self._vocabulary.ends_reply(token):
            return
        self._written += self._vocabulary.pieces[token]
        if self._stop and self._stop_at(self._text()) is not None:
            return
        if self._count == self._cap:
            self._finish = "length"
            return
        self._branch.add_sampled(token)
        self._branch.read_next(self._read)

    def _text(self) -> str:
        return self._present(self._written.decode(errors="replace"))

    def _stop_at(self, text: str) -> int | None:
        """Where the first stop string starts. Those in the model's thoughts do not count."""
        start = 0
        if text.lstrip().startswith("<think>"):
            start = len(text) - len(text.partition("</think>")[2].lstrip())
        return min((at for stop in self._stop if (at := text.find(stop, start)) >= 0), default=None)
