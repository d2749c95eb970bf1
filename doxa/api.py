"""Doxa from Python: in a script, or in a notebook.

Every command imports this module, so each function imports what it needs when it is called. The
daemon does the work, and nothing here needs an event loop.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doxa.errors import InputError
from doxa.text import literal

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from os import PathLike

    import polars as pl

    from doxa.client.connection import Client
    from doxa.client.status import RunStatus
    from doxa.preview.plan import Plan
    from doxa.report.notebook import ShownVerdict

    Paths = str | PathLike[str] | list[str | PathLike[str]] | tuple[str | PathLike[str], ...]


class Run:
    """One run. Its properties say how it stands now."""

    def __init__(self, client: Client, number: int) -> None:
        self._client = client
        self.number = number

    @property
    def progress(self) -> RunStatus:
        """The study's name, why it is paused, its cost, and each model's trials."""
        return self._client.status(self.number)

    @property
    def status(self) -> str:
        """`running`, `paused`, `cancelled`, `complete` or `incomplete`."""
        return self.progress.status

    @property
    def verdict(self) -> ShownVerdict:
        """Its `findings`, `cautions` and `tables`; provisional until the run is complete."""
        from doxa.report.notebook import ShownVerdict
        from doxa.verdict import verdict

        return ShownVerdict(*verdict(self._client, self.progress))

    def wait(self) -> Run:
        """Show progress until the run ends or pauses. An interrupt pauses it."""
        from doxa.client.connection import NoDaemon
        from doxa.progress import follow

        draw = _draw if _in_notebook() or sys.stderr.isatty() else None
        try:
            follow(self._client, self.number, draw, _tell, f"doxa.status({self.number}).resume()")
        except NoDaemon:
            if self.status == "running":  # A run at rest needs no daemon.
                raise
        _tell(repr(self))
        return self

    def pause(self) -> None:
        self._client.pause(self.number)

    def resume(self, *, detach: bool = False, yes: bool = False) -> Run:
        """A run that was paused for its cost asks first, unless `yes` is true."""
        from doxa.planning.launch import resume

        resume(self._client, self.number, None if yes else _confirm, _tell)
        return self if detach else self.wait()

    def rescore(self) -> Run:
        """Read its stored replies again by today's rules, and say what changed. Nothing is sent."""
        self._client.rescore(self.number, _tell)
        return self

    def __repr__(self) -> str:
        return literal(self.progress.summary())

    def _repr_html_(self) -> str:
        from doxa.report.page import notebook_verdict

        return notebook_verdict(self.verdict, repr(self))


class ReplayedRun(Run):
    def __init__(self, client: Client, number: int, same: bool) -> None:
        super().__init__(client, number)
        self.same = same
        """Whether its figures equal those that were packed."""


def run(
    path: str | PathLike[str] | Mapping[str, Any],
    data: Any = None,
    *,
    detach: bool = False,
    fresh: bool = False,
    yes: bool = False,
) -> Run:
    """Run a study, or continue its run. `path` is a study file, or a dict with the same keys.

    `data` is a Polars or pandas DataFrame, or a file, that takes the place of the study's own.
    `detach` returns at once. `fresh` uses no stored reply, to measure drift. A costly study with no
    budget asks first, unless `yes` is true. A run that ends paused or incomplete is returned too:
    see its `status`.
    """
    client, confirm = _client(), None if yes else _confirm
    client.start()  # it gets ready while the rest is imported
    from doxa.planning.given_study import given_study
    from doxa.planning.launch import launch

    with given_study(path, data) as (place, keys):
        number = launch(client, place, fresh=fresh, confirm=confirm, tell=_tell, document=keys)
    return Run(client, number) if detach else Run(client, number).wait()


def plan(path: str | PathLike[str] | Mapping[str, Any], data: Any = None) -> Plan:
    """What `run` would do: the study's data, a prompt, its cost and time. Nothing is sent."""
    from doxa.planning.given_study import given_study
    from doxa.planning.run_estimate import preview
    from doxa.preview.plan import Plan

    with given_study(path, data) as (place, keys):
        return Plan(preview(_client(), place, keys))


def status(run: Run | int | str | None = None) -> Run:
    """The run with this number, the latest run of the study with this name, or the latest run."""
    if isinstance(run, Run):
        return run
    client = _client()
    return Run(client, client.status(run).run)


def sql(query: str) -> pl.DataFrame:
    """The result of one query that only reads, also while a run goes on."""
    import polars as pl

    frame = pl.DataFrame(_client().sql(query))
    # DuckDB sums whole numbers in 128 bits, which arrive as decimals that few libraries take.
    whole = [name for name, kind in frame.schema.items() if kind == pl.Decimal(38, 0)]
    fitting = [name for name in whole if (frame[name].abs() < 2**63).all()]
    return frame.cast(dict.fromkeys(fitting, pl.Int64))


def report(
    run: Run | int | str | None = None,
    output: str | PathLike[str] | None = None,
    *,
    figures: str | PathLike[str] | None = None,
) -> Path:
    """Write a run's report, and return its path. `figures` is a folder for each figure as SVG."""
    from doxa.report import write_report

    found = status(run)
    target, folder = (None if p is None else Path(p).expanduser() for p in (output, figures))
    return write_report(found._client, found.progress, target, folder)


def export(
    run: Run | int | str | None = None,
    output: str | PathLike[str] | None = None,
    *,
    force: bool = False,
) -> pl.DataFrame:
    """A row for each respondent, with people's and the models' answers.

    With an `output` it is also written, as .dta, .sav, .csv or .parquet by the ending.
    """
    from doxa.saving import refuse_existing
    from doxa.wide.files import as_frame, save
    from doxa.wide.table import wide_table

    found = status(run)
    targets = [] if output is None else [Path(output).expanduser()]
    refuse_existing(targets, force, "force=True")
    table = wide_table(found._client, found.progress)
    for target in targets:
        save(table, target)
    for caution in table.cautions:
        _tell(caution)
    return as_frame(table)


def pack(
    run: Run | int | str | None = None,
    output: str | PathLike[str] | None = None,
    *,
    without_data: bool = False,
    data: Paths = (),
) -> Path:
    """Write a run as one file, and return its path. It holds respondents' answers, unless
    `without_data` is true. That needs the survey's file, given as `data` if it has moved."""
    from doxa.packages.packing import pack

    found, target = status(run), None if output is None else Path(output).expanduser()
    client, files = found._client, _paths(data)
    return pack(client, found.progress, target, without_data=without_data, data=files, tell=_tell)


def replay(package: str | PathLike[str], *, data: Paths = ()) -> ReplayedRun:
    """Compute a package's figures again, with no model. `data` is the survey's file, or a list of
    its files, for a package without them."""
    from doxa.packages.replay import replay

    client = _client()
    return ReplayedRun(client, *replay(client, Path(package).expanduser(), _paths(data), _tell))


def _paths(given: Paths) -> list[Path]:
    paths = given if isinstance(given, list | tuple) else [given]
    return [Path(path).expanduser() for path in paths]


def _client() -> Client:
    from doxa.client.connection import Client

    return Client()


def _in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


def _confirm(warning: str) -> None:
    """Where nobody can be asked, as in a script or a notebook run in batch, the answer is no."""
    try:
        asks = _in_notebook() or (sys.stdin is not None and sys.stdin.isatty())
        agreed = asks and input(f"{warning} Go ahead? [y/N] ").strip().lower() in ("y", "yes")
    except (EOFError, NotImplementedError):
        agreed = False
    if not agreed:
        raise InputError(f"{warning} Nothing was sent. Pass yes=True to go ahead.")


def _draw(updates: Iterable[RunStatus]) -> RunStatus:
    """One line that is written over."""
    from shutil import get_terminal_size

    from doxa.progress import lines

    width, last = 0, ""
    for status in updates:
        line = " ".join(literal("; ".join(lines(status))).split())
        line = line if _in_notebook() else line[: get_terminal_size().columns - 1]
        width = max(width, len(line))
        if line != last:
            _write(f"\r{line:{width}}")
        last = line
    _write(f"\r{'':{width}}\r")
    return status


def _tell(line: str) -> None:
    _write(f"{literal(line)}\n")


def _write(text: str) -> None:
    """A notebook shows standard error in red, as if something were wrong."""
    stream = sys.stdout if _in_notebook() else sys.stderr
    stream.write(text)
    stream.flush()
