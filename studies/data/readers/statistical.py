"""SPSS, Stata and SAS files, with their labels and declared missing values."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from doxa.errors import InputError
from doxa.studies.data.readers.codes import EXTENDED_MISSING, canonical_codes, without_code
from doxa.studies.data.readers.decoding import (
    MISREAD_UTF8,
    NAME_IT,
    OTHER_SCRIPT,
    UTF8,
    UTF8_LETTER,
    WESTERN,
)
from doxa.studies.data.readers.source import MAX_ROWS, Column, Source, check_limit, quoted

FORMATS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_PROGRAMS = {"read_sav": "an SPSS", "read_por": "an SPSS", "read_dta": "a Stata"}
_UNSTATED = ("read_dta", "read_xport")
"""These formats have no place for the name of an encoding."""
_FIRST_UTF8_RELEASE = 118  # the format of Stata 14
_HELD_BACK = re.compile(r"(?:cp|windows)[-_]?(125[58])", re.IGNORECASE)
"""Hebrew and Vietnamese. iconv holds each letter back in case an accent follows, and ReadStat never
asks for the last one, which so turns up at the start of the next cell."""


class _Read(NamedTuple):
    data: dict[str, list[object]]
    meta: Any
    encoding: str
    text: Callable[[str], str] = str
    """What each of its strings says."""


def open_statistical(path: Path, encoding: str | None) -> Source:
    file = _File(path, encoding)
    _, meta, _, text = file.read(metadataonly=True)
    check_limit(path, meta.number_rows or 0, MAX_ROWS, "rows")
    labels = meta.variable_value_labels
    if file.reader == "read_sas7bdat":
        labels = _catalog_labels(path, meta, file.passed(), file.readings)
    return Source(path, _columns(meta, labels, text), file.load, file.readings)


class _File:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.reader = path, FORMATS[path.suffix.lower()]
        self.given = None if self.reader == "read_por" else encoding
        self.readings: list[str] = []
        self.stored: dict[str, str] = {}
        """Each column's name as ReadStat has it."""

    def load(self, names: Sequence[str]) -> pl.DataFrame:
        """One date outside the calendar fails a whole read, so its column is sought by halves."""
        stored = [self.stored[name] for name in names]
        # The rows may show the file to be in another encoding than its labels alone did.
        respelt = [name.encode().decode(WESTERN, "ignore") for name in stored]
        options = {"usecols": list({*stored, *respelt}), "row_limit": MAX_ROWS + 1}
        dates = []
        try:
            found = self.read(**options)
        except (OverflowError, ValueError):
            if half := len(names) // 2:
                return self.load(names[:half]).hstack(self.load(names[half:]))
            found = self.read(**options, disable_datetime_conversion=True)
            dates.append(
                f"{quoted(names[0])} has a date outside the calendar, so its dates were left as "
                "the numbers that the file stores."
            )
        program = _PROGRAMS.get(self.reader, "a SAS")
        self.readings += [f"The file was read as {program} file, in {found.encoding}.", *dates]
        kinds = found.meta.readstat_variable_types
        columns = [_cells(cells, kinds[name], found.text) for name, cells in found.data.items()]
        wanted = set(names)
        by_name = dict(zip((n for n in self.stored if n in wanted), columns, strict=True))
        return pl.DataFrame({name: by_name[name] for name in names})

    def passed(self) -> str | None:
        """The encoding that ReadStat is told of."""
        return WESTERN if self.given and _HELD_BACK.fullmatch(self.given) else self.given

    def read(self, **options: Any) -> _Read:
        found = self._as_given(options) if self.given else self._as_stated(options)
        if not self.stored:
            self.stored = {found.text(name): name for name in found.meta.column_names}
        return found

    def _as_given(self, options: dict[str, Any]) -> _Read:
        found = self._try(self.passed(), options)
        if found is None:
            raise InputError(f"{self.path.name} has text that is not {self.given}: {NAME_IT}.")
        found = found._replace(encoding=str(self.given))
        if page := _HELD_BACK.fullmatch(found.encoding):
            # Windows-1252 has a letter in each place where these code pages have one.
            letters = {
                ord(western): own
                for byte in range(0x80, 0x100)
                if (western := bytes([byte]).decode(WESTERN, "ignore"))
                and (own := bytes([byte]).decode(f"cp{page[1]}", "ignore"))
            }
            return found._replace(text=lambda s: unicodedata.normalize("NFC", s.translate(letters)))
        return found

    def _as_stated(self, options: dict[str, Any]) -> _Read:
        """In the encoding that the file states. Stata's only imply one, and often wrongly."""
        found = self._try(None, options)
        if found and _HELD_BACK.fullmatch(found.encoding):
            self.given = found.encoding
            return self._as_given(options)
        if self.reader not in _UNSTATED:
            if found is None:
                raise InputError(
                    f"{self.path.name} has text in another encoding than it states: {NAME_IT}."
                )
            return found
        if found is None:
            found = self._try(WESTERN, options) or self._try(UTF8, options)
        if found is None:
            raise InputError(f"{self.path.name} has text in an unknown encoding: {NAME_IT}.")
        return self._borne_out(found, options) if found.encoding == WESTERN else found

    def _borne_out(self, found: _Read, options: dict[str, Any]) -> _Read:
        """Nearly any bytes can be read as Windows-1252, so see what came of it."""
        texts = {place: text for place, text in _texts(found) if not text.isascii()}
        whole = "\n".join(texts.values())
        is_utf8 = bool(whole) and UTF8_LETTER.sub("", whole).isascii()
        if is_utf8 and (again := self._try(UTF8, options)):
            return again
        for place, text in texts.items():
            if OTHER_SCRIPT.search(text):
                raise InputError(
                    f"{self.path.name}: the text of {place} is neither {UTF8} nor {WESTERN}: "
                    f"{NAME_IT}."
                )
        # An old file that a newer Stata has added to has both, as the GSS's own does.
        letters = {
            m: m.encode(WESTERN).decode(UTF8, "replace") for m in MISREAD_UTF8.findall(whole)
        }
        if not letters:
            return found
        return found._replace(
            encoding=f"{WESTERN}, but for some letters in {UTF8}",
            text=lambda text: MISREAD_UTF8.sub(lambda match: letters[match[0]], text),
        )

    def _try(self, encoding: str | None, options: dict[str, Any]) -> _Read | None:
        """None if the file's text is not in this encoding."""
        import pyreadstat

        options = options | {"output_format": "dict"}
        if self.reader not in ("read_por", "read_xport"):
            options["user_missing"] = True
        if encoding:
            options["encoding"] = encoding
        try:
            data, meta = getattr(pyreadstat, self.reader)(str(self.path), **options)
        except UnicodeDecodeError:
            return None
        except pyreadstat.ReadstatError as error:
            if "convert string" in str(error):
                return None
            raise
        name = encoding or meta.file_encoding or self._implied()
        return _Read(data, meta, WESTERN if name.upper() == WESTERN.upper() else name)

    def _implied(self) -> str:
        if self.reader != "read_dta":
            return UTF8
        with self.path.open("rb") as file:
            release = re.search(rb"<release>(\d+)", file.read(40))
        return UTF8 if release and int(release[1]) >= _FIRST_UTF8_RELEASE else WESTERN


def _texts(found: _Read) -> Iterator[tuple[str, str]]:
    """All the text of each column, with the words for its place."""
    meta = found.meta
    for name in meta.column_names:
        labels = meta.variable_value_labels.get(name, {})
        parts = [name, meta.column_names_to_labels.get(name), *labels, *labels.values()]
        if meta.readstat_variable_types[name] == "string":
            parts += set(found.data.get(name, ()))
        yield f'column "{name}"', "\n".join(part for part in parts if isinstance(part, str))


def _catalog_labels(
    path: Path, meta: Any, encoding: str | None, readings: list[str]
) -> dict[str, Any]:
    """SAS keeps value labels in a catalog beside the data."""
    import pyreadstat

    for catalog in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if catalog.is_file():
            _, found = pyreadstat.read_sas7bcat(catalog, encoding=encoding, output_format="dict")
            readings.append(f"Value labels were taken from {catalog.name}.")
            formats = meta.variable_to_label.items()
            return {name: found.value_labels.get(format_, {}) for name, format_ in formats}
    return {}


def _columns(meta: Any, labels: dict[str, Any], text: Callable[[str], str]) -> list[Column]:
    numeric = {name: kind != "string" for name, kind in meta.readstat_variable_types.items()}
    bounds = {name: meta.missing_ranges.get(name, []) for name in meta.column_names}
    raw = {
        name: {_spell(code, numeric[name], text): label for code, label in values.items()}
        for name, values in labels.items()
    }
    codes = list({code for values in raw.values() for code in values})
    spelled = dict(zip(codes, canonical_codes(codes), strict=True))
    return [
        Column(
            text(name),
            text(meta.column_names_to_labels.get(name) or "") or None,
            {
                spelled[code]: without_code(text(label), spelled[code])
                for code, label in raw.get(name, {}).items()
            },
            EXTENDED_MISSING
            if numeric[name]
            else frozenset(canonical_codes(bound["lo"] for bound in bounds[name])),
            [(bound["lo"], bound["hi"]) for bound in bounds[name] if numeric[name]],
        )
        for name in meta.column_names
    ]


def _spell(value: object, numeric: bool, text: Callable[[str], str]) -> str:
    if isinstance(value, str):
        return f".{value}" if numeric else text(value)
    return "" if value is None or value != value else str(value)  # NaN


def _cells(values: Sequence[object], kind: str, text: Callable[[str], str]) -> pl.Series:
    cells = pl.Series([_spell(value, kind != "string", text) for value in values], dtype=pl.String)
    if kind != "float":
        return cells
    # Stata's default type holds 0.1 as 0.10000000149.
    single = cells.cast(pl.Float32, strict=False)
    return single.cast(pl.String).zip_with((single % 1 != 0).fill_null(False), cells)
