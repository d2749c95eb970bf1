"""A package's run as a run of this home, and whether its replies give the packed figures."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection

from doxa.client.code_digest import code_digest
from doxa.client.record import RunRecord
from doxa.client.status import RunStatus
from doxa.daemon.runs.rescoring import Rescored, on_answers, on_figures
from doxa.planning.bundle import Bundle
from doxa.planning.tables import create_run, now
from doxa.sql import packing, records, rounds
from doxa.sql.database import transaction
from doxa.sql.rescored import Headline, StoredFigures
from doxa.sql.versions import definitions_digest
from doxa.version import __version__

REASON = "it was replayed from a package"


@dataclass(frozen=True)
class Package:
    digest: str
    record: RunRecord
    bundle: Bundle
    inputs: Mapping[str, bytes]
    log: Mapping[str, IO[bytes]]


@contextmanager
def opened_log(folder: Path) -> Iterator[dict[str, IO[bytes]]]:
    """All at once, since the client removes them when its user presses Ctrl-C."""
    with ExitStack() as files:
        paths = {name: packing.table_file(folder, name) for name in packing.LOG}
        yield {name: files.enter_context(path.open("rb")) for name, path in paths.items()}


def store(db: Connection, run: int, package: Package) -> None:
    """With an epoch, a lineage and an account of its own, so that it shares nothing."""
    record, tables = package.record, {}
    for name, file in package.log.items():
        file.seek(0)  # The writer begins again after a full disk.
        tables[name] = pa.ipc.open_stream(pa.input_stream(file))
    with transaction(db):
        create_run(db, run, run, package.bundle)
        columns = record.model_dump(include={"identity", "created_at", "finished_at", "cap_raises"})
        columns |= {"lineage": run, "account": run, "fresh": False, "submitted_at": now()}
        # A paused run could be resumed.
        columns["status"] = "cancelled" if record.status == "paused" else record.status
        records.update_run(db, run, package=package.digest, reason=REASON, **columns)
        records.save_inputs(db, run, package.inputs)
        rounds.set_planned(db, run, record.planned)
        packing.note_origin(db, run, record.asked_by, record.scored_by)
        packing.store_log(db, run, tables)


def judged(record: RunRecord, status: RunStatus, found: Rescored) -> tuple[bool, list[str]]:
    """Whether the figures are the packed ones, and the lines that say so or what differs."""
    headlines = {Headline(*row[:4]): row[4] for row in record.headlines}
    packed = StoredFigures(headlines, record.fingerprints)
    lines = [
        f"Doxa {__version__} read the package's replies again and computed every figure, as run "
        f"{status.run}. Nothing was sent."
    ]
    if found.changes.moves or found.changes.kept:
        lines += on_answers(found.changes)
    if packed.moved(found.after) or packed.other_views(found.after):
        lines += on_figures(packed, found.after)
        digests = code_digest(status.task), definitions_digest()
        if digests == (record.code_digest, record.definitions_digest):
            cause = (
                "The same rules made those, so the package was edited, or a library such as "
                "scikit-learn computes otherwise here."
            )
        else:
            build = "another build of " * (record.scored_by == __version__)
            cause = f"Those were made by the rules of {build}Doxa {record.scored_by}."
        return False, [*lines, f"The figures differ from the packed ones. {cause}"]
    if found.changes.kept:
        return False, [
            *lines,
            "The figures are equal, but no reply bears out those answers.",
        ]
    return True, [*lines, "The figures equal the packed ones."]
