"""The wide table as a Stata or SPSS file, with its labels and its missing codes."""

from abc import ABC, abstractmethod
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import polars as pl

from doxa.errors import InputError
from doxa.saving import replacing
from doxa.wide.column import NO_ANSWER, Column
from doxa.wide.names import fitted_label, fitted_options, free_name, in_bytes
from doxa.wide.table import WideTable

MAX_TEXT_BYTES = 2000
"""Of an id. Stata's plain strings hold little more."""
MAX_OPTIONS = 65_000

Columns = dict[str, Column]


class Format(ABC):
    program: str
    name_length: int
    max_columns: int

    def write(self, table: WideTable, target: Path) -> None:
        import pyreadstat

        self._check(table, target)
        taken: set[str] = set()
        columns = {free_name(c.name, taken, self.name_length): c for c in table.columns}
        with replacing(target, private=True) as draft:
            try:
                self._write(columns, table.title, draft)
            except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
                raise InputError(f"{target} cannot be written: {error}.") from None

    @abstractmethod
    def _write(self, columns: Columns, title: str, path: Path) -> None: ...

    def _check(self, table: WideTable, target: Path) -> None:
        def refuse(size: int, limit: int, what: str) -> None:
            if size > limit:
                raise InputError(
                    f"{target} would have {size:,} {what}, past the limit of {limit:,} for "
                    f"{self.program}. Write it as .csv or .parquet, with --wide."
                )

        refuse(len(table.columns), self.max_columns, "columns")
        for column in table.columns:
            refuse(len(column.options), MAX_OPTIONS, f"labels for {column.name[0]}")
            if column.values.dtype == pl.String:
                longest: Any = column.values.str.len_bytes().max()
                refuse(longest or 0, MAX_TEXT_BYTES, f"bytes in one {column.name[0]}")


class Stata(Format):
    """An unusable reply is one of the missing values .a to .f."""

    program, name_length, max_columns = "Stata", 32, 32_767
    TAGS = dict(zip(NO_ANSWER, ascii_lowercase, strict=False))
    NAME_BYTES = 129
    """Each name's room in the file."""

    def _write(self, columns: Columns, title: str, path: Path) -> None:
        """pyreadstat names each set of labels after its column and a running number. That is too
        long for a long name, and would give q11 and q1 the one set q112. So it gets other names,
        and the real ones are put in their place."""
        numbered = {f"v{place}_": column for place, column in enumerate(columns.values(), 1)}
        self._write_as_named(numbered, title, path)
        names = b"".join(name.encode().ljust(self.NAME_BYTES, b"\0") for name in columns)
        with path.open("r+b") as file:
            head = file.read(2 * len(columns) + 1000)  # the header, and then each column's type
            file.seek(head.index(b"<varnames>v1_\0") + len(b"<varnames>"))
            file.write(names)

    def _write_as_named(self, columns: Columns, title: str, path: Path) -> None:
        import pyreadstat

        data, labels, tags = [], {}, {}
        for name, column in columns.items():
            values = column.values
            own: dict[Any, str] = dict(fitted_options(column.options, 32_000, in_bytes))
            if gaps := _gaps(column):
                tags[name] = [self.TAGS[status] for status in gaps]
                own |= {self.TAGS[status]: NO_ANSWER[status] for status in gaps}
                values = self._tagged(column)
            data.append(values.alias(name))
            labels[name] = own
        pyreadstat.write_dta(
            pl.DataFrame(data),
            path,
            file_label=fitted_label([title], 80, in_bytes),
            column_labels={name: fitted_label(c.label, 80) for name, c in columns.items()},
            version=14,  # the first in UTF-8
            variable_value_labels={name: own for name, own in labels.items() if own},
            missing_user_values=tags,
            # Stata's default would show a long id as 1.2e+08.
            variable_format={n: "%16.0f" for n, c in columns.items() if c.values.dtype == pl.Int64},
        )

    def _tagged(self, column: Column) -> pl.Series:
        """pyreadstat wants the letters among the numbers."""
        assert column.status is not None
        pairs = zip(column.status.to_list(), column.values.to_list(), strict=True)
        return pl.Series([self.TAGS.get(status, value) for status, value in pairs], dtype=pl.Object)


class Spss(Format):
    """An unusable reply is a code below all real ones, and is declared missing."""

    program, name_length, max_columns = "SPSS", 64, 32_767

    def _write(self, columns: Columns, title: str, path: Path) -> None:
        import pyreadstat

        data = []
        labels: dict[str, Any] = {}
        ranges: dict[str, Any] = {}
        for name, column in columns.items():
            values, own = column.values, fitted_options(column.options, 120, in_bytes)
            if column.status is not None and (gaps := _gaps(column)):
                codes = self._missing_codes(column)
                ranges[name] = [{"lo": min(codes.values()), "hi": max(codes.values())}]
                own |= {codes[status]: NO_ANSWER[status] for status in gaps}
                coded = column.status.replace_strict(codes, default=None, return_dtype=pl.Float64)
                values = values.cast(pl.Float64).fill_null(coded)
            data.append(values.alias(name))
            labels[name] = own
        whole = [name for name, column in columns.items() if column.values.dtype.is_integer()]
        pyreadstat.write_sav(
            pl.DataFrame(data),
            path,
            file_label=fitted_label([title], 64, in_bytes),
            column_labels={n: fitted_label(c.label, 255, in_bytes) for n, c in columns.items()},
            variable_value_labels={name: own for name, own in labels.items() if own},
            missing_ranges=ranges,
            variable_measure={name: self._level(column) for name, column in columns.items()},
            variable_format={n: "F8.0" if columns[n].options else "F16.0" for n in whole},
        )

    @staticmethod
    def _missing_codes(column: Column) -> dict[str, int]:
        """-91 to -96, or -991 to -996 and so on if real values reach so low."""
        # Below this no float could tell the codes apart, and only a wild reply lies there.
        least: Any = column.values.filter(column.values > -1e14).min()
        lowest, start = min([least or 0, *column.options]), -90
        while start > lowest:
            start = start * 10 - 90
        return {status: start - place for place, status in enumerate(NO_ANSWER, 1)}

    @staticmethod
    def _level(column: Column) -> str:
        if column.ordered:
            return "ordinal"
        return "scale" if column.values.dtype.is_float() else "nominal"


FORMATS = {"dta": Stata(), "sav": Spss()}


def _gaps(column: Column) -> list[str]:
    """The statuses of its unusable replies."""
    found = set() if column.status is None else set(column.status.unique())
    return [status for status in NO_ANSWER if status in found]
