"""SPSS, Stata and SAS files, with their labels and declared missing values."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from string import ascii_letters
from typing import Any

import polars as pl

from doxa.studies.readers.codes import canonical_codes
from doxa.studies.readers.source import MAX_ROWS, Column, Source, check_limit
from doxa.studies.readers.text import decode

FORMATS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_NUMBERED = re.compile(r"[(\[]?(-?[0-9]{1,9})(?:_|[.:)\]] | ?= ?)(.+)")
EXTENDED_MISSING = frozenset(f".{letter}" for letter in f"{ascii_letters}_")
"""The missing values of Stata and SAS that carry a reason, such as .d for "don't know"."""


def open_statistical(path: Path, encoding: str | None) -> Source:
    import pyreadstat

    reader = FORMATS[path.suffix.lower()]
    options: dict[str, Any] = {"output_format": "dict"}
    if reader not in ("read_por", "read_xport"):
        options["user_missing"] = True
    # Stata files state no encoding, and may mix two. Latin-1 hands over their bytes unchanged.
    undecoded = reader == "read_dta" and not encoding
    if reader != "read_por":
        options["encoding"] = "ISO-8859-1" if undecoded else encoding

    def text(raw: str) -> str:
        return decode(raw.encode("latin-1")) if undecoded and not raw.isascii() else raw

    def read(**more: Any) -> Any:
        return getattr(pyreadstat, reader)(str(path), **options, **more)

    _, meta = read(metadataonly=True)
    check_limit(path, meta.number_rows or 0, MAX_ROWS, "rows")
    labels = meta.variable_value_labels
    if reader == "read_sas7bdat":
        labels = _catalog_labels(path, meta, encoding)
    stored = {text(name): name for name in meta.column_names}

    def load(names: Sequence[str]) -> pl.DataFrame:
        data, _ = read(usecols=[stored[name] for name in names], row_limit=MAX_ROWS + 1)
        kinds = meta.readstat_variable_types
        return pl.DataFrame(
            {name: _cells(data[stored[name]], kinds[stored[name]], text) for name in names}
        )

    return Source(path, _columns(meta, labels, text), load)


def _catalog_labels(path: Path, meta: Any, encoding: str | None) -> dict[str, Any]:
    """SAS keeps value labels in a catalog beside the data."""
    import pyreadstat

    for catalog in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if catalog.is_file():
            _, found = pyreadstat.read_sas7bcat(catalog, encoding=encoding, output_format="dict")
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
                spelled[code]: _without_code(text(label), spelled[code])
                for code, label in raw.get(name, {}).items()
            },
            EXTENDED_MISSING
            if numeric[name]
            else frozenset(canonical_codes(bound["lo"] for bound in bounds[name])),
            [(bound["lo"], bound["hi"]) for bound in bounds[name] if numeric[name]],
        )
        for name in meta.column_names
    ]


def _without_code(label: str, code: str) -> str:
    """Archives repeat the code in its label: "1. Male", "(1) Male", "1_male"."""
    label = " ".join(label.split())
    numbered = _NUMBERED.fullmatch(label)
    return numbered[2] if numbered and str(int(numbered[1])) == code else label


def _spell(value: object, numeric: bool, text: Callable[[str], str]) -> str:
    if isinstance(value, str):
        return f".{value}" if numeric else text(value)
    return "" if value is None or value != value else str(value)


def _cells(values: Sequence[object], kind: str, text: Callable[[str], str]) -> pl.Series:
    cells = pl.Series([_spell(value, kind != "string", text) for value in values], dtype=pl.String)
    if kind != "float":
        return cells
    # Stata's default type holds 0.1 as 0.10000000149.
    single = cells.cast(pl.Float32, strict=False)
    return single.cast(pl.String).zip_with((single % 1 != 0).fill_null(False), cells)
