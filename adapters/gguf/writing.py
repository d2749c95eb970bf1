"""A reply that the model writes freely."""

from collections.abc import Callable, Sequence

from doxa.adapters.gguf.branches import Branch, Job, Prompt, cells
from doxa.adapters.gguf.context import Logits
from doxa.adapters.gguf.sampler import Sampler
from doxa.adapters.gguf.vocabulary import Vocabulary
from doxa.adapters.markers import stop_at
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
        self._stop = stop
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
        text = text[: stop_at(text, self._stop)]
        reply = Reply(text, finish=self._finish, output_tokens=self._count)
        return self._counted(reply, self._given)

    def _read(self, logits: Logits) -> None:
        token = self._sampler.choose(logits)
        self._count += 1
        if self._vocabulary.ends_reply(token):
            return
        self._written += self._vocabulary.pieces[token]
        if self._stop and stop_at(self._text(), self._stop) is not None:
            return
        if self._count == self._cap:
            self._finish = "length"
            return
        self._branch.add_sampled(token)
        self._branch.read_next(self._read)

    def _text(self) -> str:
        return self._present(self._written.decode(errors="replace"))
