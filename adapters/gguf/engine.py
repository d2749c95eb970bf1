"""Answer batches of requests with one loaded model."""

from collections.abc import Collection, Sequence

from doxa.adapters.gguf.branches import Branch, Job, Prompt, cells
from doxa.adapters.gguf.context import Context
from doxa.adapters.gguf.filling import Filling
from doxa.adapters.gguf.model import Model
from doxa.adapters.gguf.prompt_tokens import Prompter
from doxa.adapters.gguf.sampler import Sampler
from doxa.adapters.gguf.scoring import Scoring
from doxa.adapters.gguf.tree import Tree
from doxa.adapters.gguf.writing import Writing
from doxa.adapters.models import GgufModel, SampledModel
from doxa.adapters.types import Replies, Reply, Request, RequestError
from doxa.worker.loop import checkpoint

THINKING_TOKENS = 2048
"""Room for thoughts, where the study sets no `max_tokens`."""
CACHE_BYTES = 2**30
"""Of one tree that writes replies side by side."""
FEWEST_CELLS, MOST_CELLS = 4096, 16384
SHELF_BYTES = 2**29
MOST_TREES = 4
FIRST_TOKENS = 8
"""Enough to spell any tag that opens a thought."""


class Engine:
    """Each caller has a tree of its own. With quantised weights a result shifts with what was
    cached, so one shared tree would make it depend on which caller came first.
    """

    def __init__(self, settings: GgufModel) -> None:
        self._model = Model(settings)
        self._vision = None
        if settings.mmproj:
            from doxa.adapters.gguf.vision import Vision

            self._vision = Vision(self._model, settings.mmproj, gpu=settings.gpu_layers != 0)
        self._prompter = Prompter(self._model, self._vision, settings.reasoning)
        self._trees: dict[int, Tree] = {}
        self._heard = False

    def answer(
        self, requests: Sequence[Request], sampling: SampledModel, caller: int = 0
    ) -> Replies:
        jobs: list[Job | RequestError] = []
        for request in requests:
            checkpoint()
            try:
                jobs.append(self._job(request, sampling))
            except RequestError as error:
                jobs.append(error)
        branches = [branch for job in jobs if isinstance(job, Job) for branch in job.branches]
        tree = self._take_tree(caller, self._cells_for(branches))
        try:
            for _ in tree.evaluate(branches):
                checkpoint()
        except BaseException:
            tree.context.close()
            raise
        self._trees[caller] = tree
        if self._vision:
            self._vision.trim()
        return [self._outcome(job, r, sampling) for job, r in zip(jobs, requests, strict=True)]

    def keep_only(self, callers: Collection[int]) -> None:
        for caller in [caller for caller in self._trees if caller not in callers]:
            self._trees.pop(caller).context.close()

    def _cells_for(self, branches: Sequence[Branch]) -> int:
        """Scoring needs room for one prompt, and writing for many replies side by side."""
        needed = max((branch.most_cells() for branch in branches), default=1)
        if any(branch.room for branch in branches):
            needed = max(needed, min(CACHE_BYTES // self._model.cell_bytes(), MOST_CELLS))
        return -(-needed // FEWEST_CELLS) * FEWEST_CELLS

    def _take_tree(self, caller: int, size: int) -> Tree:
        if tree := self._trees.pop(caller, None):
            if tree.context.cells >= size:
                return tree
            tree.context.close()
        self.keep_only(list(self._trees)[1 - MOST_TREES :])
        context = Context(self._model, size, images=self._vision is not None)
        return Tree(context, self._shelf_cells(context))

    def _shelf_cells(self, context: Context) -> int:
        """A shelved prompt must hold all its tokens, one by one. From a GPU, copying it would take
        about as long as evaluating it."""
        if not context.divisible or self._model.has_window or self._model.on_gpu:
            return 0
        return min(SHELF_BYTES // self._model.cell_bytes(), FEWEST_CELLS)

    def _job(self, request: Request, sampling: SampledModel) -> Job:
        if not (request.completion or self._heard):
            self._hear_first_words()
        prompt = self._prompter.prompt(request)
        vocabulary = self._prompter.vocabulary
        job: Job
        if request.options:
            job = Scoring(prompt, request.options, vocabulary)
        elif request.blanks:
            job = Filling(prompt, request.blanks, Sampler(sampling, request.seed), vocabulary)
        else:
            job = self._writing(prompt, request, sampling)
        if (length := max(branch.most_cells() for branch in job.branches)) > self._model.longest:
            raise self._too_long(f"The prompt takes {length:,} tokens")
        return job

    def _hear_first_words(self) -> None:
        """In a tree of its own, so that no caller's replies depend on who came first."""
        chat, vocabulary = self._prompter.chat, self._prompter.vocabulary
        text = chat.first_prompt()
        prompt = Prompt(vocabulary.with_bos(vocabulary.encode(text)), text)
        if text and len(prompt.tokens) + FIRST_TOKENS <= self._model.longest:
            likeliest = Sampler(SampledModel(temperature=0), 0)
            job = Writing(prompt, FIRST_TOKENS, (), likeliest, vocabulary, str)
            size = FEWEST_CELLS * -(-(len(prompt.tokens) + FIRST_TOKENS) // FEWEST_CELLS)
            tree = Tree(Context(self._model, size, images=False))
            try:
                for _ in tree.evaluate(job.branches):
                    checkpoint()
            finally:
                tree.context.close()
            chat.hear(job.reply().text)
        self._heard = True

    def _writing(self, prompt: Prompt, request: Request, sampling: SampledModel) -> Writing:
        room = max(self._model.longest - cells(prompt.tokens), 1)
        return Writing(
            prompt,
            min(self._cap(request, sampling), room),
            request.stop,
            Sampler(sampling, request.seed),
            self._prompter.vocabulary,
            str if request.completion else self._prompter.chat.reply,
        )

    def _cap(self, request: Request, sampling: SampledModel) -> int:
        thinks = not request.completion and self._prompter.chat.writes_thoughts
        default = request.answer_tokens + (THINKING_TOKENS if thinks else 0)
        return (sampling.max_tokens or default) * request.cap_factor

    def _outcome(
        self, job: Job | RequestError, request: Request, sampling: SampledModel
    ) -> Reply | RequestError:
        if isinstance(job, RequestError):
            return job
        reply = job.reply()
        # The context is no part of a request's key, so it must never shape a stored reply.
        if reply.finish == "length" and reply.output_tokens < self._cap(request, sampling):
            return self._too_long("The prompt and its reply take more tokens")
        return reply._replace(served_model=self._model.name)

    def _too_long(self, what: str) -> RequestError:
        return RequestError(
            f"{what}, and the context of {self._model.name} holds {self._model.longest:,}. "
            "Shorten the prompt, or raise the model's `context`."
        )
