"""What a run would send and cost, from a dry run of its first trials. Nothing is called."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from doxa.adapters import prices
from doxa.adapters.keys import key_variable
from doxa.adapters.settings import GgufModel, HostedModel, RecordedModel
from doxa.adapters.types import Reply, Request
from doxa.daemon.bundle import Bundle
from doxa.daemon.keying import Keyer
from doxa.studies.survey import UNIT
from doxa.studies.trials import Ask, Trial
from doxa.text import dollars

DRY_TRIALS = 2000
CHARACTERS_PER_TOKEN = 3.6
HOSTED_SECONDS = 1.5
"""A typical request's time, where no limit is set."""
CORE_SPEED = 4e10
"""Tokens a second on one core, times the bytes of the model file. A rough figure."""
DEMO_BYTES = 145e6
IMAGE_TOKENS = 1000
"""The text that takes about as long as encoding one image."""
ASK_ABOVE_DOLLARS = 5
ASK_ABOVE_UNPRICED_CALLS = 20_000


Figures = tuple[int, int, float | None, float | None, str | None]
"""The fields of `Estimate` from `input_tokens` on."""


@dataclass(frozen=True)
class Estimate:
    """Re-asks, retries and replies already stored are not counted."""

    model: str
    calls: int
    exact: bool
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = 0
    seconds: float | None = 0
    note: str | None = None


def estimate(bundle: Bundle, name: str) -> Estimate:
    model, planned = bundle.prepared.study.models[name], len(bundle.task.trials)
    if isinstance(model, RecordedModel):
        return Estimate(name, 0, exact=True)
    keyer, trials = Keyer.of(bundle.prepared, name, 0), 0
    requests: dict[str, Request] = {}
    for chunk in bundle.task.chunks():
        for trial in chunk[: 2 * DRY_TRIALS]:
            trials += 1
            asks = dry_run(bundle, name, trial, _likely_text)
            requests |= {keyer(ask, trial).key: ask.request for ask in asks}
        if trials >= DRY_TRIALS:
            break
    scale, sent = planned / trials, list(requests.values())
    figures = (
        _hosted(model, sent, scale)
        if isinstance(model, HostedModel)
        else _local(model, Path(bundle.prepared.path).parent, sent, scale)
    )
    return Estimate(name, round(len(sent) * scale), trials == planned, *figures)


def dry_run(
    bundle: Bundle, name: str | None, trial: Trial, text: Callable[[Ask, Trial], str]
) -> Iterator[Ask]:
    """The first try of each step, with `text` for each reply that a later step quotes."""
    dialogue = bundle.task.conduct(trial, bundle.traits(name))
    try:
        asks = next(dialogue)
        while True:
            yield from (ask for ask in asks if ask.attempt == 1 and ask.helper is None)
            asks = dialogue.send([_placeholder(ask, text(ask, trial)) for ask in asks])
    except StopIteration:
        return


def worth_asking(bundle: Bundle, share_left: Callable[[], float]) -> str | None:
    """What the user should agree to before a study with no budget starts, if anything."""
    if bundle.prepared.study.budget is not None:
        return None
    keyed = [n for n, m in bundle.prepared.hosted().items() if prices.price(m) or key_variable(m)]
    estimates = [estimate(bundle, name) for name in keyed]
    share = share_left() if estimates else 0
    total = share * sum(found.dollars or 0 for found in estimates)
    unpriced = round(share * sum(found.calls for found in estimates if found.dollars is None))
    if total > ASK_ABOVE_DOLLARS:
        return f"This study has no budget, and may cost about {dollars(total)}."
    if unpriced > ASK_ABOVE_UNPRICED_CALLS:
        return f"This study has no budget, and makes about {unpriced:,} calls at an unknown price."
    return None


def _likely_text(ask: Ask, trial: Trial) -> str:
    """As long as a usual reply, and as unlike any other unit's."""
    if ask.step not in trial.condition.design.chain:
        return ""
    return f"{trial.unit[UNIT]} {trial.condition.repeat} " + "was " * (
        ask.request.answer_tokens // 2
    )


def _placeholder(ask: Ask, text: str) -> Reply:
    options = ask.request.options
    if ask.helper:
        return Reply(options[0].label)
    shares = [1 / len(options)] * len(options) if options else None
    return Reply(text or "...", shares)


def _hosted(model: HostedModel, requests: list[Request], scale: float) -> Figures:
    each = [prices.estimate(model, request) for request in requests]
    calls = scale * len(each)
    read = round(scale * sum(found.input_tokens for found in each))
    written = round(scale * sum(found.output_tokens for found in each))
    cost = None if each[0].dollars is None else scale * sum(found.dollars or 0 for found in each)
    seconds = max(
        calls * HOSTED_SECONDS / model.concurrency,
        60 * calls / model.rpm if model.rpm else 0,
        60 * (read + written) / model.tpm if model.tpm else 0,
    )
    if model.batch:
        return read, written, cost, None, f"{model.model} answers in batches, within a day."
    return read, written, cost, seconds, None


def _local(model: GgufModel, base: Path, requests: list[Request], scale: float) -> Figures:
    """A prefix that prompts share is evaluated once."""
    texts = sorted("".join(message.content for message in r.messages) for r in requests)
    pairs = zip(["", *texts], texts, strict=False)
    shared = sum(len(os.path.commonprefix(pair)) for pair in pairs)  # noqa: RUF071 (not paths)
    fresh = sum(map(len, texts)) - shared
    read = scale * (fresh / CHARACTERS_PER_TOKEN + 6 * len(texts))
    written = scale * sum(
        0 if r.options else 4 * len(r.blanks) or r.answer_tokens / 3 for r in requests
    )
    images = scale * len({m.image for r in requests for m in r.messages if m.image})
    file = base / Path(model.gguf).expanduser()
    if model.gguf != "demo" and not file.is_file():
        note = None if model.gguf.startswith("hf:") else f"There is no file {file} yet."
        return round(read), round(written), 0, None, note
    size = DEMO_BYTES if model.gguf == "demo" else file.stat().st_size
    speed = CORE_SPEED * (model.threads or os.cpu_count() or 1) / size
    return (
        round(read),
        round(written),
        0,
        (read + 2 * written + images * IMAGE_TOKENS) / speed,
        None,
    )
