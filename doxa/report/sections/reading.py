"""The part of the methods that says how replies became answers."""

from collections.abc import Iterator

from doxa.report.blocks import Blocks
from doxa.report.report_data import ReportData
from doxa.text import count
from doxa.verdict.parts import Row, Table, grouped

WAYS = {"reader": "the reader", "correction": "a correction", "code": "a recorded code"}
UNREAD = {"off_target": "off-target", "truncated": "cut short"}
NO_REPLY = ("failed", "missing")


def counts(report: ReportData) -> list[Row]:
    """Of each model's answers, by how they were read. The commonest way comes first."""
    return report.rows(
        """select model, status, read_by, scored, sum(answers)::bigint as answers
        from answer_counts where run = $run
        group by model, position, status, read_by, scored
        order by position, status <> 'ok', sum(answers) desc, status, read_by"""
    )


def sentences(report: ReportData, rows: list[Row]) -> Iterator[str]:
    def total(**wanted: str) -> int:
        return sum(row["answers"] for row in rows if wanted.items() <= row.items())

    if reader := report.study.reader:
        read = total(read_by="reader", status="ok")
        yield (
            f"Replies that the rules could not read were put to a model, {reader}, which could "
            f"also say that they state no answer. It read {count(read, 'answer')}."
        )
    if report.study.corrections:
        read, everything = total(read_by="correction", status="ok"), total(read_by="correction")
        yield (
            f"We read {count(read, 'answer')} ourselves, as corrections, and found no answer in "
            f"{everything - read:,} more. The replies are kept as they were written."
        )
    if gaps := total(status="missing"):
        yield f"We left out {count(gaps, 'answer')} that the recorded replies lack."


def table(rows: list[Row]) -> Blocks:
    lines = []
    for (model,), own in grouped((r for r in rows if r["status"] not in NO_REPLY), "model").items():
        everything = sum(row["answers"] for row in own)
        for (way,), same in grouped((row | {"way": _way(row)} for row in own), "way").items():
            answers = sum(row["answers"] for row in same)
            lines.append([model, way, f"{answers:,}", f"{answers / everything:.1%}"])
    if lines:
        yield Table("How answers were read", ["model", "read by", "answers", "share"], lines, 2)


def _way(row: Row) -> str:
    status, read_by = row["status"], row["read_by"]
    if status != "ok":
        finder = f", as found by {WAYS[read_by]}" if read_by in WAYS else ""
        return f"unread: {UNREAD.get(status, status)}{finder}"
    if read_by:
        return WAYS.get(read_by, f'the rule "{read_by}"')
    return "the options' probabilities" if row["scored"] else "a rule whose name was not recorded"
