"""What a run would send and cost, from a dry run on the stored replies. No model is called."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from doxa.adapters.hosted import prices
from doxa.adapters.hosted.provider import Usage, provider_for
from doxa.adapters.models import GgufModel, HostedModel, RecordedModel
from doxa.adapters.types import Reply, Request, guess_tokens
from doxa.planning.bundle import Bundle
from doxa.planning.request_hash import OutputCaps, RequestHasher
from doxa.sql.records import StoredReply
from doxa.studies.data.survey import UNIT
from doxa.studies.design.task import AnyTask
from doxa.studies.design.trials import Ask, Dialogue, Trial
from doxa.studies.replies.answer import Answer

DRY_TRIALS = 2000
STRETCHES = 100
"""A larger study is sampled in so many stretches of neighbouring trials, which share requests and
the starts of prompts as they will in the run."""
HOSTED_SECONDS = 1.5
"""A typical request's time, where no limit is set."""
CORE_SPEED = 4e10
"""Tokens a second on one core, times the bytes of the model file. A rough figure."""
DEMO_BYTES = 145e6
IMAGE_TOKENS = 1000
"""The text that takes about as long as encoding one image."""


class ReusableReplies(NamedTuple):
    """The replies that a run could reuse."""

    find: Callable[[Sequence[str]], Sequence[StoredReply]] = lambda _: ()
    epoch: int = 0
    cap_raises: int = 0


class Span(NamedTuple):
    low: float = 0
    high: float = 0


@dataclass(frozen=True)
class ModelEstimate:
    """Tokens, dollars and seconds are those of the new requests."""

    model: str
    calls: int
    new: int
    exact: bool
    input_tokens: float = 0
    output_tokens: Span = Span()  # noqa: RUF009 (a tuple)
    dollars: Span | None = Span()  # noqa: RUF009
    seconds: float | None = 0
    note: str | None = None


def estimate(
    bundle: Bundle,
    name: str,
    stored: ReusableReplies | None = None,
    asked: pl.DataFrame | None = None,
) -> ModelEstimate:
    """`asked` has the rows of the task's `trials` that are expected to be asked, if not all."""
    model = bundle.prepared.study.models[name]
    if isinstance(model, RecordedModel):
        return ModelEstimate(name, 0, 0, exact=True)
    asked = bundle.task.trials if asked is None else asked
    trials = _sample(bundle.task, asked["trial"])
    new, reused = _replay(bundle, name, trials, stored or ReusableReplies())
    scale = len(asked) / len(trials)
    counted = ModelEstimate(
        name, round((len(new) + reused) * scale), round(len(new) * scale), exact=scale == 1
    )
    if not new:
        return counted
    if isinstance(model, HostedModel):
        tries = 1 + max(design.reask for design in bundle.prepared.study.arms.values())
        return _hosted(counted, model, new, scale, tries)
    return _local(counted, model, Path(bundle.prepared.path).parent, new, scale)


def dry_run(
    bundle: Bundle, name: str | None, trial: Trial, text: Callable[[Ask, Trial], str]
) -> Iterator[Ask]:
    """The first try of each step, with `text` for each reply that a later step quotes.

    Of a conversation there is only its second turn, which holds the first and is like the rest.
    """
    dialogue = bundle.task.conduct(trial, bundle.traits(name))
    asks = _next_asks(dialogue, None)
    turns: list[Ask] = []
    while asks and len(turns) < 2:
        firsts = [ask for ask in asks if ask.attempt == 1 and ask.helper is None]
        turns += [ask for ask in firsts if ask.is_turn]
        yield from (ask for ask in firsts if not ask.is_turn)
        asks = _next_asks(dialogue, [_placeholder(ask, text(ask, trial)) for ask in asks])
    yield from turns[-1:]


def _sample(task: AnyTask, numbers: pl.Series) -> list[Trial]:
    """From all over the order of asking, since a paused run has replies to its start alone."""
    length = max(1, DRY_TRIALS // STRETCHES // task.most_questions)
    if (planned := len(numbers)) > length * STRETCHES:
        kept = np.zeros(planned, bool)
        gap = planned // STRETCHES
        offsets = np.random.default_rng(0).integers(gap - length + 1, size=STRETCHES)
        for number, offset in enumerate(offsets):
            start = number * planned // STRETCHES + offset
            kept[start : start + length] = True
        numbers = numbers.filter(kept)
    left_out = task.trials.filter(~pl.col("trial").is_in(numbers.implode()))["trial"]
    return [trial for chunk in task.chunks(left_out) for trial in chunk]


def _replay(
    bundle: Bundle, name: str, trials: Sequence[Trial], stored: ReusableReplies
) -> tuple[list[Request], int]:
    """The requests that have no stored reply, and how many have one.

    All trials take each step together, so that a step is one look-up.
    """
    hasher = RequestHasher.of(bundle.prepared, name, stored.epoch)
    caps = OutputCaps.of(bundle.prepared, name, stored.cap_raises)
    traits = bundle.traits(name, stored.cap_raises)
    new: dict[str, Request] = {}
    reused: set[str] = set()
    guessed: set[int] = set()  # trials that were handed a made-up reply, which nothing can read
    dialogues = [(trial, bundle.task.conduct(trial, traits)) for trial in trials]
    open_ = [(trial, dialogue, _next_asks(dialogue, None)) for trial, dialogue in dialogues]
    while open_ := [entry for entry in open_ if entry[2]]:
        hashes = [[hasher(ask, trial).hash for ask in asks] for trial, _, asks in open_]
        found = defaultdict(list)
        for reply in stored.find(
            [request_hash for of_trial in hashes for request_hash in of_trial]
        ):
            found[reply.request].append(reply)
        for at, (trial, dialogue, asks) in enumerate(open_):
            replies = []
            for ask, request_hash in zip(asks, hashes[at], strict=True):
                if fit := [
                    reply for reply in found[request_hash] if caps.allow(reply, ask.request)
                ]:
                    reused.add(request_hash)
                    replies.append(Reply(*fit[0].content))
                    continue
                if ask.helper is None and (ask.attempt == 1 or trial.number not in guessed):
                    new[request_hash] = ask.request
                guessed.add(trial.number)
                replies.append(_placeholder(ask, _likely_text(ask, trial)))
            open_[at] = trial, dialogue, _next_asks(dialogue, replies)
    return list(new.values()), len(reused)


def _next_asks(dialogue: Dialogue[Sequence[Answer]], replies: list[Reply] | None) -> Sequence[Ask]:
    try:
        return next(dialogue) if replies is None else dialogue.send(replies)
    except StopIteration:
        return ()


def _likely_text(ask: Ask, trial: Trial) -> str:
    """As long as a usual reply, and as unlike any other unit's."""
    if ask.role != "step":
        return ""
    return f"{trial.unit[UNIT]} {trial.repeat} " + "was " * (ask.request.answer_tokens // 2)


def _placeholder(ask: Ask, text: str) -> Reply:
    options = ask.request.options
    if ask.role == "fallback":
        return Reply(options[0].label)
    shares = [1 / len(options)] * len(options) if options else None
    return Reply(text or "...", shares)


def _hosted(
    counted: ModelEstimate, model: HostedModel, requests: list[Request], scale: float, tries: int
) -> ModelEstimate:
    """The high end has each written reply fill its cap, and need all its `tries`."""
    provider = provider_for(model)
    tariff = prices.Tariff(provider)
    least: list[Usage] = []
    most: list[Usage] = []
    limited = 0
    for request in requests:
        shortest, longest = prices.usages(provider, request)
        least.append(shortest)
        # As the gate does. OpenAI and Azure count the whole cap, however short the reply.
        limited += provider.counted(provider.size(request), shortest)
        most += [longest] * (1 if request.options else tries)

    def total(amount: Callable[[Usage], float | None]) -> Span:
        return Span(*(scale * sum(amount(usage) or 0 for usage in end) for end in (least, most)))

    read, written = total(lambda usage: usage.input).low, total(lambda usage: usage.output)
    seconds = max(
        counted.new * HOSTED_SECONDS / model.concurrency,
        60 * counted.new / model.rpm if model.rpm else 0,
        60 * scale * limited / model.tpm if model.tpm else 0,
    )
    notes = [f"{model.model} answers in batches, within a day."] if model.batch else []
    if caps := [provider.cap(request) for request in requests if not request.options]:
        notes.append(
            f"For {counted.model}, the low end assumes short replies with no reasoning. The high "
            f"end assumes that each fills its cap of {max(caps):,} tokens"
            f"{f', and is asked {tries} times' if tries > 1 else ''}."
        )
    return replace(
        counted,
        input_tokens=read,
        output_tokens=written,
        dollars=None if tariff.rates(0) is None else total(tariff.cost),
        seconds=None if model.batch else seconds,
        note=" ".join(notes) or None,
    )


def _local(
    counted: ModelEstimate, model: GgufModel, base: Path, requests: list[Request], scale: float
) -> ModelEstimate:
    """A prefix that prompts share is evaluated once."""
    texts = sorted("".join(message.content for message in r.messages) for r in requests)
    pairs = zip(["", *texts], texts, strict=False)
    shared = sum(len(os.path.commonprefix(pair)) for pair in pairs)  # noqa: RUF071 (not paths)
    fresh = sum(map(len, texts)) - shared
    read = scale * (guess_tokens(fresh) + 6 * len(texts))
    written = scale * sum(
        0 if r.options else 4 * len(r.blanks) or r.answer_tokens / 3 for r in requests
    )
    counted = replace(counted, input_tokens=read, output_tokens=Span(written, written))
    file = base / Path(model.gguf).expanduser()
    if model.gguf != "demo" and not file.is_file():
        note = None if model.gguf.startswith("hf:") else f"There is no file {file} yet."
        return replace(counted, seconds=None, note=note)
    size = DEMO_BYTES if model.gguf == "demo" else file.stat().st_size
    speed = CORE_SPEED * (model.threads or os.cpu_count() or 1) / size
    images = scale * len({m.image for r in requests for m in r.messages if m.image})
    return replace(counted, seconds=(read + 2 * written + images * IMAGE_TOKENS) / speed)
