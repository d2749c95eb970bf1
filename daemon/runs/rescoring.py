"""Scoring a stored run again by today's rules. Nothing is sent.

New answers and baselines gather in a temporary file, a page at a time. One transaction then stores
them with the new figures, so an error or a kill leaves the run as it was.
"""

import asyncio
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import AsyncExitStack
from functools import partial
from typing import IO, NamedTuple

from duckdb import DuckDBPyConnection as Connection

from doxa.client.code_digest import code_digest
from doxa.client.status import RunStatus
from doxa.daemon.runs import fitting, replaying
from doxa.daemon.runs.replaying import Changes
from doxa.daemon.storage.writer import Writer
from doxa.errors import DoxaError, cause_of
from doxa.planning.bundle import Bundle
from doxa.planning.tables import add_baseline, fill_in, replace_design
from doxa.sql import records, rescored, versions
from doxa.sql.rescored import StoredFigures
from doxa.sql.results import Work, note_setback, settle_sparingly
from doxa.studies.config.task_type import baseline_model
from doxa.studies.replies.answer import Answer
from doxa.text import count, figure, in_words
from doxa.version import __version__
from doxa.worker.process import Child, Crash

MAX_HEADLINES = 10


class Rescored(NamedTuple):
    changes: Changes
    before: StoredFigures
    after: StoredFigures
    former: str
    """The version that had scored it."""


async def rescore(writer: Writer, status: RunStatus, settling_turn: asyncio.Lock) -> Rescored:
    """The run must not be active."""
    run = status.run
    stored = await writer.read(partial(records.load_run, run=run))
    inputs = await writer.read(partial(records.load_inputs, run=run))
    bundle = await asyncio.to_thread(Bundle.unpack, stored.prepared, inputs)
    before = await writer.read(partial(rescored.figures, run=run))
    # It has no name, so it is gone however the daemon ends.
    with tempfile.TemporaryFile(dir=writer.reserve.path.parent) as staged:
        async with AsyncExitStack() as children:

            async def new_child() -> Child:
                child = await Child.start()
                children.push_async_callback(child.stop)
                return child

            child = await new_child()
            changes = await _read_replies(child, writer, bundle, run, stored.cap_raises, staged)
            names = await asyncio.to_thread(lambda: bundle.task.baseline_names())
            for position, name in enumerate(names, len(status.asked)):
                child = child if child.alive else await new_child()
                await _fit_baseline(child, bundle, status, name, position, staged)

        def replace(db: Connection) -> None:
            rescored.forget_scoring(db, run)
            fill_in(db, run, bundle.task)
            replace_design(db, run, bundle.task)
            for write in _unstaged(staged):
                write(db)
            versions.note_scoring(db, run, code_digest(status.task))

        async with settling_turn:
            await writer.alongside(partial(settle_sparingly, run=run, final=True, first=replace))
    after = await writer.read(partial(rescored.figures, run=run))
    return Rescored(changes, before, after, status.scored_by)


def what_changed(status: RunStatus, found: Rescored) -> list[str]:
    run, (changes, before, after, version) = status.run, found
    former = "" if version == __version__ else f", in place of {version}"
    lines = [
        f"Run {run} is scored again by Doxa {__version__}{former}. Nothing was sent for that.",
        *on_answers(changes),
        *on_figures(before, after),
    ]
    if any(model.left for model in status.asked) and before.fingerprints != after.fingerprints:
        lines.append(
            "The run is unfinished, so its figures rest on its whole waves of units alone."
        )
    return lines


async def _read_replies(
    child: Child, writer: Writer, bundle: Bundle, run: int, cap_raises: int, staged: IO[bytes]
) -> Changes:
    changes = Changes()
    await child.call(f"{replaying.__name__}:load", bundle.prepared, bundle.inputs)
    for page in await writer.read(partial(rescored.pages, run=run)):
        tables = await writer.read(partial(rescored.read_page, page=page, columns=Answer._fields))
        differing, changes = await child.call(
            f"{replaying.__name__}:replay", page.model, cap_raises, *tables, changes
        )
        if len(differing):
            await _stage(partial(rescored.update_answers, page=page, answers=differing), staged)
    return changes


async def _fit_baseline(
    child: Child, bundle: Bundle, status: RunStatus, name: str, position: int, staged: IO[bytes]
) -> None:
    run, model = status.run, baseline_model(name)
    try:
        answers = await child.call(f"{fitting.__name__}:fit", bundle.prepared, bundle.inputs, name)
    except (DoxaError, Crash) as error:
        if any(before.model == model for before in status.models):
            raise DoxaError(f"the baseline {name} failed: {cause_of(error)}") from None
        # The run has done without it so far, and loses nothing.
        await _stage(partial(note_setback, run=run, cause=cause_of(error), baseline=name), staged)
        return
    if not answers.is_empty():
        add = partial(add_baseline, run=run, name=name, position=position, answers=answers)
        await _stage(add, staged)


async def _stage(write: Work, staged: IO[bytes]) -> None:
    await asyncio.to_thread(pickle.dump, write, staged)


def _unstaged(staged: IO[bytes]) -> Iterator[Work]:
    """From the start, since a transaction that was short of memory is begun again."""
    size = staged.seek(0, 2)
    staged.seek(0)
    while staged.tell() < size:
        yield pickle.load(staged)


def on_answers(changes: Changes) -> Iterator[str]:
    answers = count(changes.answers, "answer")
    changed = changes.moves.total()
    yield f"{changed:,} of {answers} changed:" if changed else f"None of {answers} changed."
    for (old, new), number in changes.moves.most_common():
        how = f"still {old}, but read otherwise" if old == new else f"from {old} to {new}"
        examples = changes.examples.get((old, new))
        yield f"- {number:,} {how}" + (f", such as {in_words(examples)}" if examples else "")
    if changes.unasked:
        yield (
            f"Left unread: {count(changes.unasked, 'trial')} for which today's rules would go on "
            "to a further try, the reader or the fallback. That was never asked."
        )
    if changes.kept:
        yield (
            f"Left as before: {count(changes.kept, 'trial')} that today's Doxa would ask "
            "differently, such as with the options in another order."
        )


def on_figures(before: StoredFigures, after: StoredFigures) -> Iterator[str]:
    moved, views = before.moved(after), before.other_views(after)
    if moved:
        yield f"{count(len(moved), 'headline figure')} moved:"
    else:
        yield "No headline figure moved." if views else "No figure changed."
    for name in moved[:MAX_HEADLINES]:
        old, new = before.headlines.get(name), after.headlines.get(name)
        whose = f"{name.model} ({name.levels})" if name.levels else name.model
        yield f"- {name.metric} of {whose} on {name.question}: from {_apart(old, new)}"
    if len(moved) > MAX_HEADLINES:
        yield f"- {len(moved) - MAX_HEADLINES:,} more, by less"
    if views:
        yield f"Rows changed in {in_words(views)}."


def _apart(old: float | None, new: float | None) -> str:
    """With more digits where the usual ones would hide the move."""
    if old is None or new is None or figure(old) != figure(new):
        return " to ".join("none" if value is None else figure(value) for value in (old, new))
    return f"{old:.10g} to {new:.10g}"
