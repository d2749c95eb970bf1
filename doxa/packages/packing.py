"""`doxa pack`: one run as one file."""

import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import orjson
import polars as pl
import pyarrow as pa

from doxa.client.connection import Client, Tell
from doxa.client.record import RunRecord
from doxa.client.status import RunStatus
from doxa.errors import InputError, blaming
from doxa.packages import archive, restricted
from doxa.packages.archive import DATA, MANIFEST, ArchiveWriter, Manifest, Seal
from doxa.packages.contents import (
    MARGINS,
    README,
    REPORT,
    RUN,
    SEALED,
    STUDY,
    Contents,
    file_name,
    model_name,
    portable,
)
from doxa.planning.bundle import Bundle, Prepared
from doxa.report import write_report
from doxa.saving import replacing, run_stem, slug
from doxa.sql import packing
from doxa.sql.publishing import stored_rows
from doxa.studies.data.readers import read_table
from doxa.studies.data.survey import IMAGE, IMAGE_HASH, UNIT
from doxa.studies.design.task import ROW
from doxa.text import count, in_words
from doxa.verdict.parts import Results
from doxa.version import __version__

LIBRARIES = ("duckdb", "numpy", "polars", "scikit-learn")
BATCH_ROWS = 10_000
GUIDE = """This is one run of the study "{study}", packed by Doxa {doxa}.

{holds}

Open report.html in a browser to read the results. To compute them again from the
models' replies, with no model and no key, install Doxa and run:

    doxa replay THIS-FILE.zip{options}
"""


def pack(
    client: Client,
    status: RunStatus,
    target: Path | None,
    *,
    without_data: bool,
    data: Sequence[Path],
    tell: Tell,
) -> Path:
    """`data` has the survey's files, if they are no longer where the study says."""
    if status.status == "running" or status.active:
        raise InputError(f"Run {status.run} is running. Pause it first, or let it end.")
    if data and not without_data:
        raise InputError("--data is for --without-data. The run has its own copy of the data.")
    target = target or Path()
    if target.is_dir():
        target /= f"{run_stem(status.study, status.run)}.zip"
    if target.is_file() and not _is_package(target):
        raise InputError(f"{target} exists, and is not a Doxa package. Choose another name.")
    failing = f"Run {status.run} cannot be packed"
    with client.scratch() as folder, replacing(target, private=True) as draft, blaming(failing):
        holds = _Packer(client, status, folder).write(draft, without_data, data)
    tell(f"Wrote {target} ({target.stat().st_size // 1000:,} KB)")
    tell(holds)
    return target.absolute()


def _is_package(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as file:
        return MANIFEST in file.namelist()


class _Packer:
    def __init__(self, client: Client, status: RunStatus, folder: Path) -> None:
        self._client, self._status, self._folder = client, status, folder
        results = Results(client, status)
        inputs = {row["name"]: row["parquet"] for row in results.rows(stored_rows("inputs"))}
        (run,) = results.rows("select prepared from run_records where run = $run")
        self._stored = orjson.loads(run["prepared"])
        """With its paths."""
        self._prepared = portable(orjson.loads(run["prepared"]))
        self._bundle = Bundle.unpack(self._prepared.model_dump_json(), inputs)

    def write(self, target: Path, without_data: bool, data: Sequence[Path]) -> str:
        """Returns what the package holds of respondents, in words."""
        study, people = self._prepared.study, len(self._bundle.inputs["rows"])
        with archive.writing(target) as package:
            seal = None
            if not study.data.path:
                holds = "It holds no respondent's answers, since the study has no survey file."
            elif without_data:
                seal = self._add_sealed(package, data)
                holds = (
                    "It holds no respondent's answers, id or prompt. The replies and the study are "
                    f"locked, and only {in_words([need.name for need in seal.needs])} can unlock "
                    "them. Anyone can read its report."
                )
            else:
                holds = (
                    f"It holds respondents' own answers: {count(people, 'row')} of the survey, "
                    "with ids, weights and the study's variables, and the prompts made from them."
                )
            if not seal:
                self._add_run(package, self._bundle.inputs, anonymous=False)
            self._add_stimuli(package)
            client = _PortableClient(self._client, self._prepared)
            package.add_file(REPORT, write_report(client, self._status, self._folder / REPORT))
            libraries = {name: version(name) for name in LIBRARIES}
            manifest = Manifest(study=study.name, doxa=__version__, libraries=libraries, seal=seal)
            package.add_json(MANIFEST, manifest)
            options = "".join(f" --data {need.name}" for need in (seal.needs if seal else ()))
            guide = GUIDE.format(study=study.name, doxa=__version__, holds=holds, options=options)
            package.add_text(README, guide)
        if study.data.path and not seal:
            return f"{holds} Share it only where you may share those, or pack it without the data."
        return holds

    def _add_sealed(self, package: ArchiveWriter, data: Sequence[Path]) -> Seal:
        given, base = self._stored["study"]["data"], Path(self._stored["path"]).parent
        names = [given["path"], *given.get("join", ())]
        files = list(data) or [base / Path(name).expanduser() for name in names]
        wanted = in_words([file_name(name) for name in names])
        advice = f"Name a copy of what the run read ({wanted}) with --data."
        if len(files) != len(names) or not all(path.exists() for path in files):
            raise InputError(f"a package without data is locked with the survey's file. {advice}")
        margins = self._folder / MARGINS if given.get("margins") else None
        if margins:
            read_table(base / Path(given["margins"]).expanduser()).write_csv(margins)
        kept = self._kept(files, margins)
        if kept is None:
            raise InputError(f"the data have changed since the run. {advice}")
        inputs = {n: f for n, f in self._bundle.inputs.items() if n not in restricted.MADE_AGAIN}
        plain, locked = self._folder / "plain.zip", self._folder / SEALED
        with archive.writing(plain) as inner:
            self._add_run(inner, inputs | {restricted.KEPT: kept}, anonymous=True)
            if margins:
                inner.add_file(MARGINS, margins)
        seal = restricted.lock(plain, locked, files)
        package.add_file(SEALED, locked)
        return seal

    def _kept(self, files: Sequence[Path], margins: Path | None) -> pl.DataFrame | None:
        """None unless these files give a reviewer the run's very rows."""
        survey = restricted.recoded(self._prepared, files, margins)
        rows = self._bundle.inputs["rows"]
        places = survey.rows.select(UNIT).with_row_index("place")
        kept = rows.select(c for c in (UNIT, IMAGE_HASH) if c in rows.columns)
        kept = kept.join(places, on=UNIT, maintain_order="left").drop(UNIT)
        made = restricted.kept_rows(survey, kept).drop(IMAGE, strict=False)
        return kept if made.equals(rows.drop(IMAGE, strict=False)) else None

    def _add_run(
        self, package: ArchiveWriter, inputs: Mapping[str, pl.DataFrame], *, anonymous: bool
    ) -> None:
        self._client.write_log(self._status.run, self._folder)
        record = RunRecord.model_validate_json((self._folder / packing.RECORD).read_bytes())
        numbers = dict(self._bundle.task.units.select(UNIT, ROW).iter_rows())

        def cleaned(rows: pl.DataFrame) -> pl.DataFrame:
            if "unit" in rows.columns:  # A recorded table may have other people's rows too.
                found = pl.Series("unit", map(numbers.get, rows["unit"].to_list()), pl.UInt32)
                rows = (rows.with_columns(found) if anonymous else rows).filter(found.is_not_null())
            if anonymous and "prompt" in rows.columns:
                nothing = pl.lit(None, pl.Int32)
                rows = rows.with_columns(prompt=pl.lit("[]"), thread=nothing, prompt_end=nothing)
            return _shortened(rows, "served_model", model_name)

        log = {
            name: package.add_table(f"log/{name}.jsonl", map(cleaned, self._log(name)))
            for name in packing.LOG
        }
        tables = {}
        for number, (name, rows) in enumerate(inputs.items(), 1):
            # The survey's columns have the study's own names, which may be any.
            own = _shortened(rows, IMAGE, file_name) if name == "rows" else cleaned(rows)
            tables[name] = package.add_table(f"{DATA}{number}-{slug(name)}.jsonl", _slices(own))
        package.add_json(STUDY, self._prepared)
        package.add_json(RUN, Contents(record=record, log=log, inputs=tables))

    def _log(self, name: str) -> Iterator[pl.DataFrame]:
        with pa.ipc.open_stream(str(packing.table_file(self._folder, name))) as batches:
            yield pl.DataFrame(batches.schema.empty_table())
            yield from map(pl.DataFrame, batches)

    def _add_stimuli(self, package: ArchiveWriter) -> None:
        """For people to see, if the pictures are still as they were. Texts are in STUDY."""
        measures = self._stored["measures"].values()
        shown = [own for measure in measures for own in measure.get("shows", {}).values()]
        pictures = {own["sha256"]: Path(own["image"]) for own in shown if own["image"]}
        for digest, path in pictures.items():
            # A replayed run has bare names, which must not be looked for here.
            if path.is_absolute() and path.is_file() and restricted.sha256(path) == digest:
                package.add_file(f"stimuli/{digest[:8]}-{path.name}", path)


class _PortableClient(Client):
    """Shows the report a run as its package has it, and no other run to compare it with."""

    def __init__(self, client: Client, prepared: Prepared) -> None:
        super().__init__(client.home)
        self._prepared = prepared.model_dump_json()

    def sql(self, text: str) -> pa.Table:
        table = super().sql(text)
        if "earlier_run(" in text or "changed_models(" in text:
            return table.slice(0, 0)
        if {"prepared", "served", "served_model"}.isdisjoint(table.column_names):
            return table
        rows = _shortened(pl.DataFrame(table), "served_model", model_name)
        rows = _shortened(rows, "served", model_name)
        if "prepared" in rows.columns:
            rows = rows.with_columns(prepared=pl.lit(self._prepared))
        return rows.to_arrow()


def _shortened(rows: pl.DataFrame, column: str, shorten: Callable[[str], str]) -> pl.DataFrame:
    """If there is such a column. It holds texts, or lists of them."""
    if column not in rows.columns:
        return rows
    cells = rows[column]
    if cells.dtype == pl.List:
        return rows.with_columns(
            pl.Series(column, [own and list(map(shorten, own)) for own in cells.to_list()])
        )
    short = {text: shorten(text) for text in cells.drop_nulls().unique()}
    return rows.with_columns(cells.replace(short))


def _slices(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    yield rows.clear()
    yield from rows.iter_slices(BATCH_ROWS)
