"""Find a file's columns, and say in a line what each holds."""

from collections.abc import Iterator, Sequence

from doxa.studies.config.variables import Variable
from doxa.studies.data.code_counts import CodeCounts, count_codes, in_order
from doxa.studies.data.coding import Codebook
from doxa.studies.data.readers import Column, Source
from doxa.studies.data.readers.codes import as_number
from doxa.text import some

MAX_LISTED = 12  # all the points of a scale from 0 to 10


def find_columns(source: Source, words: Sequence[str]) -> list[Column]:
    """Those that hold every word: by name first, then by label, then by value label."""
    sought = " ".join(words).casefold().split()

    def rank(column: Column) -> int | None:
        text = ""
        for place, part in enumerate((column.name, column.label, " ".join(column.values.values()))):
            text += f" {(part or '').casefold()}"
            if all(word in text for word in sought):
                return -1 if [column.name.casefold()] == sought else place
        return None

    ranked = [(place, column) for column in source.columns if (place := rank(column)) is not None]
    return [column for _, column in sorted(ranked, key=lambda pair: pair[0])]


def summaries(source: Source, columns: Sequence[Column]) -> Iterator[tuple[str, str | None, str]]:
    for counted in count_codes(source, columns).values():
        yield counted.column.name, counted.column.label, "; ".join(_parts(counted))


def _parts(counted: CodeCounts) -> Iterator[str]:
    def listed(codes: Sequence[str]) -> str:
        return some([f"{counted.describe(c)} ({counted.counts[c]:,})" for c in codes], MAX_LISTED)

    book = Codebook(Variable(), counted)
    answers = in_order(book.answers.keys() - set(book.likely_missing))
    numbers = [number for code in answers if (number := as_number(code)) is not None]
    if levels := counted.column.levels:
        answers.sort(key={level: place for place, level in enumerate(levels)}.__getitem__)
    rows = sum(counted.counts[code] for code in answers)
    if book.is_number and len(numbers) == len(answers) > MAX_LISTED:
        yield f"numbers from {numbers[0]:.8g} to {numbers[-1]:.8g} ({rows:,})"
    elif answers:
        yield listed(answers)
    if book.likely_missing:
        yield f"likely missing: {listed(book.likely_missing)}"
    if missing := len(counted.cells) - sum(counted.counts[code] for code in book.answers):
        yield f"missing ({missing:,})"
