"""A column's codes as a variable's labels or numbers."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

import polars as pl

from doxa.errors import InputError
from doxa.studies.config import toml_text
from doxa.studies.config.variables import Variable
from doxa.studies.data.classes import into_bands
from doxa.studies.data.code_counts import CodeCounts, commonest_first, in_order
from doxa.studies.data.missing_codes import is_explained, odd_labelled, odd_numbers, top_value
from doxa.studies.data.readers.codes import as_number, as_numbers, canonical_codes
from doxa.studies.data.readers.non_answers import non_answers
from doxa.text import fold_answer, some

MAX_FOUND_OPTIONS = 60
"""The most distinct texts that make a class when no one has listed them."""
MAX_REASONS = 12
"""The most codes that the audit names as missing. The rest are counted together."""
_EXACT_NUMBER = re.compile(r"(?=.{1,15}$)-?(0|[1-9][0-9]*)(\.[0-9]+)?")
"""A longer number would lose digits as a float, and so is written as text."""


class Coded(NamedTuple):
    cells: pl.Series
    """Labels or numbers, with null where missing."""
    options: tuple[str, ...] | None
    missing: dict[str, int]


def missing_line(codes: Iterable[str]) -> str:
    listed = [json.loads(c) if _EXACT_NUMBER.fullmatch(c) else c for c in in_order(codes)]
    return toml_text.line("missing", listed)


def recode_line(numbers: Mapping[str, float]) -> str:
    plain = {code: int(n) if n.is_integer() else n for code, n in numbers.items()}
    return toml_text.line("recode", plain)


def _as_rows(labels: Mapping[str, str]) -> pl.DataFrame:
    return pl.DataFrame(list(labels.items()), {"code": str, "label": str}, orient="row")


class Codebook:
    """What each code of a column means under a variable's keys."""

    def __init__(self, variable: Variable, counted: CodeCounts) -> None:
        self.variable, self.counted = variable, counted
        self.labels = counted.column.values
        self.subject = f'column "{counted.column.name}"'

    def apply(self) -> Coded:
        variable = self.variable
        options: tuple[str, ...] | None
        if variable.values is not None and not variable.quantiles:
            meanings, options = self._listed(variable.values)
        else:
            self._refuse_suspects()
            meanings, options = (self._numbers(), None) if self.is_number else self._found()
        if meanings.is_empty():
            held = (
                f"only {self.counted.cite(self.counted.counts)}"
                if self.counted.counts
                else "nothing"
            )
            raise InputError(f"no row has an answer: {self.subject} holds {held}.")
        cells = self.counted.cells.replace_strict(*meanings, default=None)
        missing = self._missing(cells)
        if variable.bands:
            numbers, options = cells, tuple(variable.bands)
            cells = into_bands(numbers, variable.bands, self.counted.rows)
            missing["in no band"] = numbers.count() - cells.count()
        return Coded(cells, options, {reason: rows for reason, rows in missing.items() if rows})

    @cached_property
    def recoded(self) -> dict[str, str]:
        """Each code that `missing` leaves, with what `recode` makes of it."""
        return dict(commonest_first(self._recoded).select("code", "new").iter_rows())

    @cached_property
    def answers(self) -> dict[str, str]:
        """The same, less what the file declares missing and what lies outside `range`."""
        return dict(commonest_first(self._answers).select("code", "new").iter_rows())

    @cached_property
    def _changes(self) -> dict[str, str]:
        recode = self.variable.recode
        return self._select(
            dict(zip(*map(canonical_codes, (recode, recode.values())), strict=True))
        )

    @cached_property
    def _recoded(self) -> pl.DataFrame:
        """As rows of `CodeCounts.distinct`, with each one's `new` code and that as a `number`."""
        missing = self._select(dict.fromkeys(canonical_codes(self.variable.missing), ""))
        left = self.counted.distinct.filter(~pl.col("code").is_in(list(missing)))
        new = left["code"].replace(self._changes)
        return left.with_columns(new=new, number=as_numbers(new))

    @cached_property
    def _answers(self) -> pl.DataFrame:
        low, high = self.variable.range or (float("-inf"), float("inf"))
        missing = [*self.counted.missing, *filter(self.counted.is_missing, self._changes.values())]
        in_range = pl.col("number").is_between(low, high).fill_null(True)
        return self._recoded.filter(in_range, ~pl.col("new").is_in(missing))

    @cached_property
    def worded_non_answers(self) -> set[str]:
        """Codes, held or only labelled, whose words say that they are no answer."""
        codes = (*self.counted.texts, *self.counted.column.levels)
        words = {code: code for code in codes if as_number(code) is None} | dict(self.labels)
        bare = len(self.counted.distinct) - len(self.counted.held(words))
        found = non_answers(set(words.values()), among_numbers=bare > len(words))
        return {code for code, word in words.items() if word in found}

    @cached_property
    def worded_suspects(self) -> set[str]:
        """Codes taken for answers whose label says that they are none."""
        code = pl.col("code")
        rows = self._answers.filter(code == pl.col("new"), code.is_in([*self.worded_non_answers]))
        # Beside a range, a word can only be missing.
        return set((rows.drop_nulls("number") if self.variable.range else rows)["code"])

    @cached_property
    def is_number(self) -> bool:
        """Labels on a few codes, such as a thermometer's ends, leave a column a number."""
        if self.variable.range or self.variable.bands or self.variable.quantiles:
            return True
        if self.counted.padded:
            return False
        codes = {new for code, new in self.answers.items() if code not in self.worded_suspects}
        numbers = [code for code in codes if as_number(code) is not None]
        unlabelled = [code for code in numbers if code not in self.labels]
        if len(numbers) < len(codes):  # a typing slip among many numbers does not make a class
            return len(unlabelled) > max(10, len(codes) - len(unlabelled))
        return 2 * len(unlabelled) > len(codes)

    @cached_property
    def suspects(self) -> list[str]:
        """Codes taken for answers that evidently are none, or not the number that they seem."""
        if self.variable.range:
            return in_order(self.worded_suspects)
        numbers = {
            code: number
            for code, new in self.answers.items()
            if code not in self.worded_suspects and (number := as_number(new)) is not None
        }
        counts: Counter[float] = Counter()
        for code, number in numbers.items():
            counts[number] += self.counted.counts[code]
        odd, bands = self._odd_numbers(counts), self.variable.bands
        unexplained = {
            code
            for code, number in numbers.items()
            if number in odd
            and self.answers[code] == code
            and (not bands or any(low <= number <= high for low, high in bands.values()))
            and not is_explained(code, self.labels.get(code), in_class=not self.is_number)
        }
        return in_order(self.worded_suspects | unexplained)

    def _odd_numbers(self, counts: Mapping[float, int]) -> set[float]:
        labels = {
            number: label
            for code, label in self.labels.items()
            if (number := as_number(code)) is not None and code not in self.worded_non_answers
        }
        if not self.is_number:  # an option that no one chose leaves no gap
            return odd_numbers(dict.fromkeys(labels, 1) | dict(counts))
        return odd_numbers(counts) | odd_labelled(counts, labels)

    @cached_property
    def top_codes(self) -> dict[str, float]:
        """The suspects that are answers under another number, as 9997 "10000 or more" is."""
        found = {code: top_value(self.labels.get(code, "")) for code in self.suspects}
        return {code: top for code, top in found.items() if top is not None and self.is_number}

    @property
    def likely_missing(self) -> list[str]:
        return [code for code in self.suspects if code not in self.top_codes]

    def _select(self, table: Mapping[str, str]) -> dict[str, str]:
        """A study's entries by the codes that they name, as codes or as the file's labels."""
        folded = {fold_answer(key): entry for key, entry in table.items()}
        worded = {key: entry for key, entry in folded.items() if as_number(key) is None}
        found: dict[str, str] = {}
        if not table:
            return found
        # A number with no label can be named only by itself.
        for code in (*self.counted.texts, *self.counted.held({*table, *folded}), *self.labels):
            by_label = worded.get(fold_answer(self.labels.get(code, code)))
            if (entry := table.get(code, folded.get(fold_answer(code), by_label))) is not None:
                found[code] = entry
        return found

    def _refuse_suspects(self) -> None:
        if codes := self.likely_missing:
            line = missing_line([*canonical_codes(self.variable.missing), *codes])
            keep = "give a range" if self.is_number else "list them under values"
            if self.is_number and self.worded_suspects:
                keep = "recode them"
            raise InputError(
                f"{self.subject} holds what look like missing codes: "
                f"{self.counted.cite(codes)}. Add {line}. "
                f"If they are answers, {keep}."
            )
        if self.top_codes:
            raise InputError(
                f"{self.subject} holds {self.counted.cite(self.top_codes)}, which would be read as "
                f"its code. Add {recode_line(self.top_codes)}."
            )

    def _listed(self, values: Mapping[str, str]) -> tuple[pl.DataFrame, tuple[str, ...]]:
        table = dict(zip(canonical_codes(values), values.values(), strict=True))
        entries = {fold_answer(key): label for key, label in table.items()} | self._select(table)
        meanings = self._look_up(entries)
        # An export with labels in place of codes holds the study's own words.
        words = {fold_answer(v): v for v in values.values() if as_number(v) is None}
        meanings = meanings or self._look_up(words)
        if not meanings and self.counted.counts:
            raise InputError(
                f"values lists {some(list(table))}, but {self.subject} holds "
                f"{self.counted.cite(self.counted.counts)}."
            )
        self._refuse_misspelt(table, [code for code in self.answers if code not in meanings])
        return _as_rows(meanings), tuple(dict.fromkeys(values.values()))

    def _look_up(self, entries: Mapping[str, str]) -> dict[str, str]:
        found = {
            c: entries.get(new, entries.get(fold_answer(new))) for c, new in self.recoded.items()
        }
        return {code: label for code, label in found.items() if label is not None}

    def _refuse_misspelt(self, keys: Iterable[str], unlisted: list[str]) -> None:
        """A slip in one text code would quietly make a whole class missing."""
        held = {fold_answer(text) for text in (*self.recoded.values(), *self.labels.values())}
        words = {fold_answer(self.labels.get(code, code)): code for code in unlisted[:200]}
        for key in keys:
            if as_number(key) is None and fold_answer(key) not in held:
                for near in get_close_matches(fold_answer(key), words, n=1, cutoff=0.85):
                    raise InputError(
                        f'values lists "{key}", but {self.subject} holds '
                        f"{self.counted.cite([words[near]])}. Correct it, or list that under "
                        "values or missing."
                    )

    @property
    def stray_texts(self) -> list[str]:
        """What a column of numbers holds that is neither a number nor a non-answer."""
        texts = commonest_first(self._answers.filter(pl.col("number").is_null()))["code"]
        return [code for code in texts if code not in self.worded_non_answers]

    def _numbers(self) -> pl.DataFrame:
        if texts := self.stray_texts:
            raise InputError(
                f"{self.subject} is read as numbers, but holds {self.counted.cite(texts)}. "
                "List such cells under missing or recode, or give values."
            )
        return self._answers.select("code", "number").drop_nulls()

    def _found(self) -> tuple[pl.DataFrame, tuple[str, ...]]:
        """Classes from the file's value labels, or else from the column's own words."""
        stray = [
            code
            for code, new in self.answers.items()
            if self.labels and new not in self.labels and as_number(new) is not None
        ]
        if stray:
            raise InputError(
                f"{self.subject} holds {self.counted.cite(stray)}, for which the file has no "
                f"label. Add {missing_line(stray)}, list the values, or give a range."
            )
        values = self.found_values
        options = tuple(dict.fromkeys(values.values()))
        is_closed = self.labels or self.counted.column.levels or self.counted.padded
        if not is_closed and len(options) > MAX_FOUND_OPTIONS:
            raise InputError(
                f"{self.subject} holds {len(options):,} different texts, past the "
                f"{MAX_FOUND_OPTIONS} that make a class by themselves. List its values."
            )
        return _as_rows({code: values[new] for code, new in self.answers.items()}), options

    @cached_property
    def found_values(self) -> dict[str, str]:
        """Labels by code, in order. The commonest spelling of a word stands for the others."""
        spellings: dict[str, str] = {}
        values = {}
        levels = self.counted.column.levels
        unused = filter(self._is_unused_option, (*self.labels, *levels))
        for code in (*self.answers.values(), *unused):
            label = self.labels.get(code) or self.counted.padded.get(code, code)
            values[code] = spellings.setdefault(fold_answer(label), label)
        return {code: values[code] for code in (*levels, *in_order(values)) if code in values}

    def _is_unused_option(self, code: str) -> bool:
        """An option that no one chose was still on the questionnaire."""
        return not (
            code in self.counted.counts
            or code in self._named
            or code.startswith("-")
            or self.counted.is_missing(code)
            or code in self.worded_non_answers
        )

    @cached_property
    def _named(self) -> dict[str, str]:
        keys = canonical_codes([*self.variable.missing, *self.variable.recode])
        return self._select(dict.fromkeys(keys, ""))

    def _missing(self, coded: pl.Series) -> dict[str, int]:
        cells = self.counted.cells.filter(coded.is_null()).drop_nulls().alias("code")
        lost = commonest_first(cells.value_counts()).rows()
        reasons = {self.counted.describe(code): rows for code, rows in lost[:MAX_REASONS]}
        reasons["other values"] = sum(rows for _, rows in lost[MAX_REASONS:])
        reasons["empty"] = self.counted.cells.null_count()
        return reasons
