"""People's answers to a multiple selection, from one cell of ticks or a column for each box."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import polars as pl

from doxa.errors import InputError
from doxa.studies.config.variables import Variable
from doxa.studies.data.code_counts import CodeCounts
from doxa.studies.data.coding import Coded, missing_line
from doxa.studies.data.readers.codes import canonical_codes, is_blank, labels_by_code
from doxa.studies.data.readers.non_answers import non_answers
from doxa.text import fold_answer

BETWEEN, NO_TICKS = "; ", "none of these"
"""A set of ticks is held as the text that a persona shows: "TV; Radio"."""
BOX = UNTICKED, TICKED = "not ticked", "ticked"
"""The options of each box, as a question of its own. Effects and correlations go by the second."""
MAX_BOXES = 50
_YES = {"1", "yes", "y", "true", "x", "checked", "selected", "ticked", "mentioned", "on"}
_NO = {"0", "no", "n", "false", "unchecked", "not selected", "not ticked", "not mentioned", "off"}
_GAP = r"[,;|/\s]"


def as_text(ticks: Collection[str], options: Sequence[str]) -> str:
    return BETWEEN.join(option for option in options if option in ticks) or NO_TICKS


def ticks_in(text: str) -> list[str]:
    return [] if text == NO_TICKS else text.split(BETWEEN)


def is_ticked(texts: pl.Expr, option: str) -> pl.Expr:
    return texts.str.split(BETWEEN).list.contains(option)


def box_name(question: str, option: str) -> str:
    return f"{question}: {option}"


def boxes(labels: Iterable[str]) -> tuple[str, ...]:
    options = tuple(dict.fromkeys(map(_as_option, labels)))
    if not 2 <= len(options) <= MAX_BOXES:
        raise InputError(f"several needs 2 to {MAX_BOXES} options, and this has {len(options):,}.")
    return options


def columns_of(name: str, variable: Variable) -> list[str]:
    """Those that hold its answers."""
    return list(variable.columns) or [variable.column or name]


def coded_ticks(name: str, variable: Variable, counted: Callable[[str], CodeCounts]) -> Coded:
    """`counted` gives a column's cells by its name."""
    if isinstance(variable.columns, dict):
        return _from_boxes(variable, {label: counted(c) for c, label in variable.columns.items()})
    return _from_cell(variable, counted(variable.column or name))


class TickList:
    """Reads a cell such as "1,3" or "TV; Radio, or podcasts", whose labels may hold commas."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.options = boxes(values.values())
        named = [(label, label) for label in values.values()]
        named += labels_by_code(values).items()
        self._meanings = {_folded(text): _as_option(label) for text, label in named}
        longest_first = sorted(self._meanings, key=len, reverse=True)
        self._tick = re.compile(rf"({'|'.join(map(re.escape, longest_first))})\.?(?:{_GAP}+|\Z)")

    def read(self, cell: str) -> str | None:
        """None if the cell holds anything else."""
        text, at, ticks = _folded(cell), 0, set()
        if text == NO_TICKS and text not in self._meanings:
            return NO_TICKS
        # A spreadsheet may have made the ticks "1,3" into 1.3. But 2.1 may have been "2,10".
        if text not in self._meanings and re.fullmatch(r"\d+\.\d+", text):
            if text.partition(".")[2] + "0" in self._meanings:
                return None
            text = text.replace(".", ",")
        while at < len(text):
            if not (found := self._tick.match(text, at)):
                return None
            ticks.add(self._meanings[found[1]])
            at = found.end()
        return as_text(ticks, self.options)


def _as_option(label: str) -> str:
    return label.replace(";", ",")


def _folded(text: str) -> str:
    return fold_answer(" ".join(text.split()))


def _gaps(variable: Variable, counted: CodeCounts) -> set[str]:
    listed = {fold_answer(code) for code in canonical_codes(variable.missing)}
    return {c for c in counted.counts if fold_answer(c) in listed or counted.is_missing(c)}


def _from_cell(variable: Variable, counted: CodeCounts) -> Coded:
    column = counted.column
    gaps, worded = _gaps(variable, counted), non_answers(set(column.values.values()))
    in_file = {c: label for c, label in column.values.items() if label not in worded}
    if not (values := variable.values or in_file):
        raise InputError("several needs its options. List them under values.")
    ticks = TickList(values)
    meanings = {code: ticks.read(code) for code in counted.counts if code not in gaps}
    if unknown := [code for code, text in meanings.items() if text is None]:
        raise InputError(
            f'column "{column.name}" holds {counted.cite(unknown)}, which is no list of its '
            "options. Add what it names to values, or the whole cell to missing."
        )
    cells = counted.cells.replace_strict(meanings, default=None, return_dtype=pl.String)
    missing = {counted.describe(code): counted.counts[code] for code in sorted(gaps)}
    missing["empty"] = counted.cells.null_count()
    return Coded(cells, ticks.options, {why: rows for why, rows in missing.items() if rows})


def _from_boxes(variable: Variable, columns: Mapping[str, CodeCounts]) -> Coded:
    """An empty box was left unticked, unless all are empty: the question was then skipped."""
    options = boxes(columns)
    if len(options) < len(variable.columns):
        raise InputError("two of its columns have the same words. Give each its own.")
    states = pl.DataFrame(
        _states(variable, label, counted).alias(option)
        for option, (label, counted) in zip(options, columns.items(), strict=True)
    )
    own = [pl.nth(place) for place in range(len(options))]
    skipped = pl.all_horizontal(state.is_null() for state in own)
    declined = pl.any_horizontal(state.eq_missing("missing") for state in own)
    ticked = (pl.when(s == TICKED).then(pl.lit(o)) for s, o in zip(own, options, strict=True))
    text = pl.concat_str(ticked, separator=BETWEEN, ignore_nulls=True).replace("", NO_TICKS)
    cells = states.select(pl.when(~skipped & ~declined).then(text)).to_series()
    counts = states.select(empty=skipped.sum(), **{"a missing code": declined.sum()})
    return Coded(cells, options, {why: n for why, n in counts.row(0, named=True).items() if n})


def _states(variable: Variable, label: str, counted: CodeCounts) -> pl.Series:
    gaps, ticked = _gaps(variable, counted), set(map(_folded, canonical_codes(variable.ticked)))
    states: dict[str, str | None] = {}
    for code in counted.counts:
        word = _folded(counted.column.values.get(code, code))
        if code in gaps:
            # R writes NA for an empty box, and a listed code says that there is no answer.
            states[code] = "missing" if not is_blank(code) else None
        elif ticked and not non_answers({word}) and not code.startswith("-"):
            states[code] = TICKED if ticked & {word, _folded(code)} else UNTICKED
        elif word in _NO or (code == "0" and word not in _YES):
            states[code] = UNTICKED
        elif word in _YES or word == _folded(label):
            states[code] = TICKED
    if unknown := [code for code in counted.counts if code not in states]:
        raise InputError(
            f'column "{counted.column.name}" holds {counted.cite(unknown)}. Say which codes are a '
            f"tick, as in ticked = [1]. If these are no answer, add {missing_line(unknown)}."
        )
    return counted.cells.replace_strict(states, default=None, return_dtype=pl.String)
