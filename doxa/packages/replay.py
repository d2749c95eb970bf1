"""`doxa replay`: a package as a run of this home, with its figures computed again."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from doxa.client.connection import Client, Tell
from doxa.errors import DoxaError, InputError, blaming, cause_of
from doxa.packages import archive, restricted
from doxa.packages.archive import ArchiveReader, Damaged, Seal
from doxa.packages.contents import MARGINS, RUN, SEALED, STUDY, Contents, portable
from doxa.planning.bundle import Bundle, Prepared
from doxa.sql import packing
from doxa.studies.data.survey import UNIT
from doxa.studies.design.formulas import regression_tables


class Replayed(NamedTuple):
    run: int
    same: bool
    """Whether the replies gave the figures that were packed."""


def replay(client: Client, path: Path, data: Sequence[Path], tell: Tell) -> Replayed:
    """`data` has the survey's files, for a package without them."""
    with blaming(path), archive.reading(path) as package:
        seal = package.manifest().seal
        if data and not seal:
            raise InputError("it holds its own data, so leave out --data.")
        files = restricted.in_order(data, seal) if seal else []
        with _scratch(client) as folder:
            client.start()  # it gets ready while the package is read
            with _unlocked(package, seal, files, folder) as source:
                contents = archive.validated(Contents, source.json(RUN), RUN)
                bundle = _stage(source, contents, files, folder)
            digest = restricted.sha256(path)
            return Replayed(*client.replay(bundle.packed(), digest, contents.record, folder, tell))


@contextmanager
def _scratch(client: Client) -> Iterator[Path]:
    try:
        with client.scratch() as folder:
            yield folder
    except OSError as error:
        home, cause = client.home.folder, error.strerror or error
        raise DoxaError(f"The package cannot be unpacked in {home}: {cause}.") from None


@contextmanager
def _unlocked(
    package: ArchiveReader, seal: Seal | None, files: Sequence[Path], folder: Path
) -> Iterator[ArchiveReader]:
    if seal is None:
        yield package
        return
    with package.open(SEALED) as locked:
        restricted.unlock(locked, folder / "plain.zip", files, seal)
    with archive.reading(folder / "plain.zip") as inner:
        yield inner


def _stage(
    source: ArchiveReader, contents: Contents, files: Sequence[Path], folder: Path
) -> Bundle:
    """Checks the study, and writes the run's log into the folder for the daemon."""
    prepared = portable(source.json(STUDY))
    if contents.log.keys() != set(packing.LOG):
        raise Damaged(f"{RUN} does not list the tables {', '.join(packing.LOG)}")
    bundle = Bundle(prepared, {name: source.frame(t) for name, t in contents.inputs.items()})
    with _as_damage():
        if files:
            margins = _unpacked_margins(source, folder) if prepared.study.data.margins else None
            bundle = _with_data(bundle, files, margins)
        _check(prepared)
        bundle.task.check()
        if bundle.task.trials.is_empty():
            raise Damaged("its study has no trial")
    for name, table in contents.log.items():
        batches = source.batches(table)
        if files:
            batches = (_with_ids(pl.DataFrame(rows), bundle).to_arrow() for rows in batches)
        packing.write_table(folder, name, batches)
    return bundle


def _check(prepared: Prepared) -> None:
    """What reading a data file makes sure of. Views over all the home's runs rely on it."""
    if not prepared.study.models:
        raise Damaged("its study has no model")
    for name, measure in prepared.measures.items():
        if len(set(measure.options or ())) < len(measure.options or ()):
            raise Damaged(f"the variable {name} has an option twice")


def _unpacked_margins(source: ArchiveReader, folder: Path) -> Path:
    target = folder / MARGINS
    with source.open(MARGINS) as packed, target.open("wb") as file:
        shutil.copyfileobj(packed, file)
    return target


def _with_data(bundle: Bundle, files: Sequence[Path], margins: Path | None) -> Bundle:
    survey, inputs = restricted.recoded(bundle.prepared, files, margins), dict(bundle.inputs)
    made = {"rows": restricted.kept_rows(survey, inputs.pop(restricted.KEPT))}
    bare = replace(bundle, inputs=made | {"strata": survey.strata})
    inputs = {name: _with_ids(rows, bare) for name, rows in inputs.items()}
    return replace(bare, inputs={**inputs, **bare.inputs, **regression_tables(bare.task)})


def _with_ids(rows: pl.DataFrame, bundle: Bundle) -> pl.DataFrame:
    """Without the data, a package has each unit's number in place of its id."""
    if "unit" not in rows.columns:
        return rows
    with _as_damage():
        return rows.with_columns(unit=bundle.task.units[UNIT].gather(rows["unit"]))


@contextmanager
def _as_damage() -> Iterator[None]:
    """Tasks trust their tables, which Doxa itself has made. A stranger's may fail them any way."""
    try:
        yield
    except (DoxaError, OSError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        raise Damaged(f"its tables do not fit its study ({cause_of(error)})") from None
