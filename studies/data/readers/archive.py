"""A data file inside a zip, or compressed by gzip, bzip2 or xz."""

import bz2
import gzip
import lzma
import re
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

import polars as pl

from doxa.errors import InputError, blaming, suggest
from doxa.studies.data.readers.source import Source, check_limit, several_tables
from doxa.text import some

MAX_MEGABYTES = 2_000
ENDINGS = (".zip", ".gz", ".bz2", ".xz")
_PLAIN = (".txt", ".dat")
"""These hold a codebook as often as a table, so any other data file goes before them."""
_PAPERS = re.compile(r"read_?me|code_?book|dictionary|licen[cs]e", re.IGNORECASE)
_OPENERS: dict[bytes, Callable[[Path], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}


def open_archive(
    path: Path,
    sheet: str | None,
    endings: Collection[str],
    open_file: Callable[[Path, str | None], Source],
) -> Source:
    """`sheet` names one of several data files, or else a sheet of the only one."""
    folder = Path(tempfile.mkdtemp(prefix="doxa-"))

    def load(names: Sequence[str], as_written: bool = False) -> pl.DataFrame:
        with blaming(path.name):
            return inner.read(names, as_written=as_written)

    # Some formats are read from the disk again at each call.
    weakref.finalize(load, shutil.rmtree, folder, ignore_errors=True)
    if path.suffix.lower() == ".zip":
        file, sheet = _unzip(path, folder, sheet, endings)
    else:
        file = folder / path.stem
        with decompressed(path) as stream, file.open("wb") as target:
            copy_within_limit(path, stream, target)
    with blaming(path.name):
        inner = open_file(file, sheet)
    inner.readings.insert(0, f"{file.name} was unpacked from {path.name}.")
    return replace(inner, path=path, load=load, load_as_written=lambda names: load(names, True))


def decompressed(path: Path) -> BufferedIOBase:
    """The file's bytes, whether or not they are compressed."""
    with path.open("rb") as file:
        start = file.read(8)
    opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), None)
    return opener(path) if opener else path.open("rb")


def copy_within_limit(path: Path, stream: BufferedIOBase, target: IO[bytes]) -> None:
    """A compressed stream does not state its size."""
    while block := stream.read(10**7):
        target.write(block)
        check_limit(path, target.tell() // 10**6, MAX_MEGABYTES, "MB unpacked")


def _unzip(
    path: Path, folder: Path, sheet: str | None, endings: Collection[str]
) -> tuple[Path, str | None]:
    with zipfile.ZipFile(path) as archive:
        members = {
            PurePosixPath(member.filename.replace("\\", "/")): member
            for member in archive.infolist()
            if not member.is_dir()
        }
        # Hidden files include the "._" twins that macOS leaves in an archive.
        names = [name for name in members if not name.name.startswith(".")]
        named = [
            n for n in names if sheet and sheet.casefold() in map(str.casefold, (f"{n}", n.name))
        ]
        chosen = _only(path, named or _data_files(names, endings), names, sheet)
        catalogs = [n for n in names if n.suffix == ".sas7bcat" and n.parent == chosen.parent]
        size = sum(members[name].file_size for name in (chosen, *catalogs))
        check_limit(path, size // 10**6, MAX_MEGABYTES, "MB unpacked")
        for name in (chosen, *catalogs):
            if members[name].flag_bits & 1:
                raise InputError(f"{path.name} is locked by a password. Unpack it first.")
            with archive.open(members[name]) as packed, (folder / name.name).open("wb") as target:
                shutil.copyfileobj(packed, target)
    return folder / chosen.name, None if named else sheet


def _data_files(names: Sequence[PurePosixPath], endings: Collection[str]) -> list[PurePosixPath]:
    tables = [name for name in names if name.suffix.lower() in (*endings, *_PLAIN)]
    tables = [name for name in tables if not _PAPERS.search(name.stem)] or tables
    return [name for name in tables if name.suffix.lower() not in _PLAIN] or tables


def _only(
    path: Path, tables: Sequence[PurePosixPath], names: Sequence[PurePosixPath], sheet: str | None
) -> PurePosixPath:
    if len(tables) == 1:
        return tables[0]
    if not tables:
        held = some([name.name for name in names], 4) or "nothing"
        raise InputError(f"{path.name} has no data file: it holds {held}. Unpack it first.")
    listed = list(map(str, tables))
    hint = f" {suggest(sheet, listed)}" if sheet else ""
    raise several_tables(path, "data files", some(listed), hint)
