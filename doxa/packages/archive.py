"""A package's zip file: its manifest, its tables as JSON Lines, and its limits.

No name in the file is ever used as a path. Tables are text, so that the size which the zip states
bounds the work of reading them, as that of a Parquet file would not.
"""

import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

import orjson
import polars as pl
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, ValidationError

from doxa.client.record import Digest, Version
from doxa.errors import InputError
from doxa.text import literal

M = TypeVar("M", bound=BaseModel)

FORMAT = 1
"""Goes up when an older Doxa could not replay what a newer one writes."""
MANIFEST = "doxa-package.json"
DATA = "data/"
"""The folder of the tables that are held in memory whole."""
MAX_BYTES = 8 * 10**9
"""Unpacked. A trial with a short prompt takes about 1,500."""
MAX_DATA_BYTES = 2 * 10**9
MAX_TEXT_BYTES = 50 * 10**6
"""Of one JSON file, or one row of a table."""
MAX_FILES = 10_000
BATCH_BYTES = 4 * 10**6
_LIST = "list of "
_TYPE = re.compile(r"string|double|bool|u?int(8|16|32|64)|timestamp\[us\]|null")


class Described(BaseModel):
    """Part of a package's JSON, to which a later Doxa may add."""

    model_config = ConfigDict(frozen=True)


class DataFile(Described):
    name: str
    sha256: Digest


class Seal(Described):
    """Of a package without its data."""

    needs: list[DataFile]
    """The survey file, and then any that are joined to it."""
    salt: Digest
    tag: str


class Manifest(Described):
    format: int = FORMAT
    study: str
    doxa: Version
    libraries: dict[str, str]
    """The versions of those that figures depend on."""
    seal: Seal | None = None


class Table(Described):
    file: str
    columns: dict[str, str]
    """Each with its type."""


class Damaged(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"the package is damaged: {literal(cause)[:300].rstrip('.')}.")


class ArchiveWriter:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._zip = file

    def add_text(self, name: str, text: str) -> None:
        with self._open(name) as member:
            member.write(text.encode())

    def add_json(self, name: str, content: BaseModel) -> None:
        self.add_text(name, content.model_dump_json(indent=1))

    def add_file(self, name: str, path: Path) -> None:
        with path.open("rb") as source, self._open(name) as member:
            shutil.copyfileobj(source, member)

    def add_table(self, name: str, parts: Iterable[pl.DataFrame]) -> Table:
        """There is at least one part, which may be empty."""
        with self._open(name) as member:
            for part in parts:
                part.write_ndjson(lines := io.BytesIO())
                member.write(lines.getbuffer())
        schema = part.clear().to_arrow().schema
        return Table(file=name, columns={field.name: _type_name(field.type) for field in schema})

    def _open(self, name: str) -> IO[bytes]:
        # With no time and no owner, which would tell of the author's computer.
        member = zipfile.ZipInfo(name)
        member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
        return self._zip.open(member, "w", force_zip64=True)


@contextmanager
def writing(path: Path) -> Iterator[ArchiveWriter]:
    with zipfile.ZipFile(path, "w") as file:
        yield ArchiveWriter(file)
        _check_limits(file.infolist())


class ArchiveReader:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._zip = file
        _check_limits(file.infolist())
        # A package that was unpacked and zipped again lies in a folder.
        starts = (n.removesuffix(MANIFEST) for n in file.namelist() if n.endswith(f"/{MANIFEST}"))
        self._folder = "" if MANIFEST in file.namelist() else next(starts, "")
        self._unread = set(file.namelist())

    def manifest(self) -> Manifest:
        if self._folder + MANIFEST not in self._unread:
            raise InputError(f"this is not a Doxa package, since it has no {MANIFEST}.")
        fields = self.json(MANIFEST)
        if isinstance(written := fields.get("format"), int) and written > FORMAT:
            raise InputError(
                f"a newer Doxa wrote it, in format {written}, and this one reads format {FORMAT}. "
                "Upgrade Doxa."
            )
        return validated(Manifest, fields, MANIFEST)

    def json(self, name: str) -> dict[str, Any]:
        with self.open(name) as member:
            return _parsed(member.read(MAX_TEXT_BYTES + 1), name)

    def batches(self, table: Table) -> Iterator[pa.Table]:
        """At least one, which may be empty."""
        schema = pa.schema({name: _type(kind) for name, kind in table.columns.items()})
        rows: list[dict[str, Any]] = []
        size = number = 0
        with self.open(table.file) as member:
            while line := member.readline(MAX_TEXT_BYTES + 1):
                number += 1
                place = f"{table.file}, line {number},"
                rows.append(_parsed(line, place))
                # Rows that were filled up with nulls could take any memory.
                if not rows[-1] or rows[-1].keys() != table.columns.keys():
                    raise Damaged(f"{place} has other columns than its table")
                size += len(line)
                if size > BATCH_BYTES:
                    yield _as_table(rows, schema, table.file)
                    rows, size = [], 0
        yield _as_table(rows, schema, table.file)

    def frame(self, table: Table) -> pl.DataFrame:
        if not table.file.startswith(DATA):
            raise Damaged(f"{table.file} is not in {DATA}")
        return pl.DataFrame(pa.concat_tables(self.batches(table))).rechunk()

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """Each file once, or many tables could name one large file."""
        if self._folder + name not in self._unread:
            raise Damaged(f"it lacks {name}")
        self._unread.remove(self._folder + name)
        try:
            with self._zip.open(self._folder + name) as member:
                yield io.BufferedReader(member)  # type: ignore[type-var]
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError):
            raise Damaged(f"{name} cannot be unpacked") from None


@contextmanager
def reading(path: Path) -> Iterator[ArchiveReader]:
    if not path.is_file():
        raise InputError("there is no such file.")
    try:
        _check_size(path.stat().st_size, MAX_BYTES, "a package")
        file = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(
            "this is not a Doxa package, or only the start of one. `doxa pack` writes a zip file."
        ) from None
    except OSError as error:
        raise InputError(f"cannot be opened ({error.strerror}).") from None
    with file:
        yield ArchiveReader(file)


def validated(model: type[M], fields: dict[str, Any], name: str) -> M:
    try:
        return model.model_validate_json(orjson.dumps(fields))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise InputError(
                f"{name} has the key {literal(key)}, which this Doxa does not know. Upgrade Doxa."
            ) from None
        raise Damaged(f"{name}: {key}: {first['msg']}") from None
    except orjson.JSONEncodeError:
        raise Damaged(f"{name} is nested too deeply") from None


def _check_limits(members: list[zipfile.ZipInfo]) -> None:
    """By the sizes that the zip states. Python unpacks no more of a file than that."""
    if len(members) > MAX_FILES:
        raise InputError(f"a package may hold at most {MAX_FILES:,} files.")
    _check_size(sum(member.file_size for member in members), MAX_BYTES, "a package")
    data = sum(member.file_size for member in members if DATA in member.filename)
    _check_size(data, MAX_DATA_BYTES, "a package's data")
    for member in members:
        # Python unpacks the other methods in steps of any size.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("it is compressed by another method than the usual one of zip.")
        if member.flag_bits & 1:
            raise InputError("it is locked by a password. Unpack it, and zip it without one.")
        if member.header_offset < 0:
            raise Damaged("its list of files is wrong")


def _check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{what} may take at most {limit / 10**9:g} GB unpacked, and this is {size:,} bytes."
        )


def _parsed(text: bytes, place: str) -> dict[str, Any]:
    if len(text) > MAX_TEXT_BYTES:
        raise InputError(f"{place} is past the limit of {MAX_TEXT_BYTES // 10**6} MB.")
    try:
        fields = orjson.loads(text)
    except orjson.JSONDecodeError:
        fields = None
    if not isinstance(fields, dict):
        raise Damaged(f"{place} is no JSON object")
    return fields


def _as_table(rows: list[dict[str, Any]], schema: pa.Schema, name: str) -> pa.Table:
    written = [f.with_type(pa.string()) if pa.types.is_timestamp(f.type) else f for f in schema]
    try:
        given = pa.Table.from_struct_array(pa.array(rows, pa.struct(written)))
        return given.cast(schema)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise Damaged(f"{name} has a value of the wrong type: {error}") from None


def _type_name(kind: pa.DataType) -> str:
    if pa.types.is_large_list(kind):
        return _LIST + _type_name(kind.value_type)
    return str(kind).removeprefix("large_")


def _type(name: str) -> pa.DataType:
    item = name.removeprefix(_LIST)
    if not _TYPE.fullmatch(item):
        raise Damaged(f'it has a column of the type "{name}"')
    return pa.type_for_alias(item) if item == name else pa.list_(pa.type_for_alias(item))
