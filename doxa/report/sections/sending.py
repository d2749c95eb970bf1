"""How hosted models were really asked, which their services had a say in."""

from collections.abc import Iterator

from doxa.adapters.providers.openai import DECISIONS
from doxa.adapters.providers.responses import QUESTION
from doxa.report.report_data import ReportData
from doxa.verdict.parts import Row, Table, listed


def counts(report: ReportData) -> list[Row]:
    if not (hosted := report.prepared.hosted()):
        return []
    rows = report.rows(
        """select model, role = 'reader' as is_reader, served_model, sent_as,
            count(distinct key) as replies
        from replies_used($run) where role <> 'fallback' and sent_at is not null
        group by all order by is_reader, model, replies desc, served_model, sent_as"""
    )
    return [
        row for row in rows if (report.study.reader if row["is_reader"] else row["model"]) in hosted
    ]


def sentences(rows: list[Row]) -> Iterator[str]:
    if decided := [row["model"] for row in rows if (row["sent_as"] or "").startswith(DECISIONS)]:
        yield (
            f"The probabilities of {listed(decided)} came from OpenAI's Decisions API, which was "
            f'given the prompt and its options and asked "{QUESTION}" They are not token '
            "probabilities, and the two need not agree."
        )


def table(rows: list[Row]) -> Iterator[Table]:
    lines = [
        [
            f"the reader of {row['model']}" if row["is_reader"] else row["model"],
            row["served_model"] or "-",
            row["sent_as"] or "not recorded",
            f"{row['replies']:,}",
        ]
        for row in rows
    ]
    if lines:
        yield Table(
            "How requests were sent", ["model", "served as", "sent as", "replies"], lines, 3
        )
