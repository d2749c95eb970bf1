"""All there is to know about one trial: its answers, and each request that it made or shared."""

from collections.abc import Iterator
from datetime import UTC

import orjson
from textual.content import Content

from doxa.sql.literals import matching, quoted
from doxa.text import dollars
from doxa.tui.factor_levels import read_conditions
from doxa.tui.replies.feed import answer_text, read_answers, truth_text
from doxa.tui.widgets.styled import (
    ACCENT,
    BAD,
    CAUTION,
    GOOD,
    MUTED,
    gauge,
    joined,
    line,
    text,
    word,
)
from doxa.tui.widgets.text_table import TextColumn, TextTable
from doxa.verdict.parts import Results, Row

BAR = 20
MAX_LABEL = 34


def read_trial(model: str, trial: int, results: Results) -> Content:
    answers = read_answers(results, [model], only_trial=trial)[::-1]
    if not answers:
        return text("This trial is being asked again.", MUTED)
    blocks = [_heading(results, answers[0]), _answers(answers), *map(_probabilities, answers)]
    return joined("\n\n", *blocks, *_requests(results, model, trial))


def _heading(results: Results, row: Row) -> Content:
    levels = read_conditions(results)[row["condition"]]
    design = {level.factor: level.level for level in levels if not level.is_zero}
    facts = [("unit", row["unit"]), *design.items(), ("repeat", row["repeat"])]
    members = results.rows(f"from unit_subgroups($run, {quoted(row['unit'])}) order by all")
    groups = [(group["group_by"], group["group_value"]) for group in members]
    lines = ([text(f"{n} ", MUTED) + text(v) for n, v in pairs] for pairs in (facts, groups))
    return joined("\n", *(joined("   ", *parts) for parts in lines))


def _answers(answers: list[Row]) -> Content:
    columns = [TextColumn(name) for name in ("question", "status", "answer", "truth")]
    rows = ([r["question"], word(r["status"]), answer_text(r), truth_text(r)] for r in answers)
    return TextTable(columns, rows).block()


def _probabilities(row: Row) -> Content:
    if not row["probabilities"]:
        return Content()
    lines = [
        [
            line(option).truncate(MAX_LABEL, ellipsis=True),
            gauge(share, BAR, GOOD if option == row["true_label"] else ACCENT),
            f"{share:.1%}",
            line("truth" if option == row["true_label"] else "", GOOD),
        ]
        for option, share in zip(row["options"], row["probabilities"], strict=True)
    ]
    columns = [
        TextColumn("option"),
        TextColumn("probability"),
        TextColumn("", right=True),
        TextColumn(""),
    ]
    notes = [
        text(f"{row[name]:.1%} {meaning}", MUTED)
        for name, meaning in (
            ("option_mass", "of the probability fell on the options."),
            ("order_effect", "of it moved when the options were reversed."),
        )
        if row[name] is not None
    ]
    return joined("\n", TextTable(columns, lines).block(), *notes)


def _requests(results: Results, model: str, trial: int) -> Iterator[Content]:
    """In the order of the trial's steps, each reply after the errors that came before it."""
    run = results.status.run
    own, whose = matching(run=run, model=model, trial=trial), (run, model, trial)
    links = results.rows(f"from placed_links($run) where {own} order by place")
    calls = results.rows(f"from whole_calls() where {own} order by sent_at")
    answered = {call["key"] for call in calls if call["error"] is None}
    if shared := ", ".join(quoted(link["key"]) for link in links if link["key"] not in answered):
        calls += results.rows(f"from whole_calls() where key in ({shared}) and error is null")
    # The request on which a trial failed has no link.
    linked = {link["key"] for link in links}
    links += {call["key"]: call for call in calls if call["key"] not in linked}.values()
    earlier: list[dict[str, str]] = []
    for link in links:
        sent = [call for call in calls if call["key"] == link["key"]]
        title = text(f" step {link['step']}, try {link['try']} ", "bold reverse")
        messages = orjson.loads(sent[0]["prompt"]) if sent else []
        # A conversation is shown once: the last prompt and its reply stand just above.
        goes_on = sent and sent[0]["thread"] and earlier and messages[:-2] == earlier
        turns, earlier = map(_turn, messages[-1:] if goes_on else messages), messages
        yield joined("\n", title, *turns, *(_outcome(call, whose) for call in sent))


def _turn(message: dict[str, str]) -> Content:
    image = text(f"(the image with hash {message['image']})", MUTED) if "image" in message else None
    return joined("\n", text(message["role"], f"bold {ACCENT}"), image, text(message["content"]))


def _outcome(call: Row, whose: tuple[int, str, int]) -> Content:
    sent = f"sent {call['sent_at'].replace(tzinfo=UTC).astimezone():%d %b %H:%M:%S}"
    if call["error"] is not None:
        return joined(" ", text("error", f"bold {BAD}"), text(call["error"]), text(sent, MUTED))
    facts = [
        sent,
        call["served_model"],
        call["input_tokens"] and f"{call['input_tokens']:,} + {call['output_tokens']:,} tokens",
        call["cost"] and dollars(call["cost"]),
        (call["run"], call["model"], call["trial"]) != whose
        and f"shared with trial {call['trial']} of run {call['run']}",
    ]
    shares = ", ".join(f"{share:.1%}" for share in call["probabilities"] or ())
    return joined(
        "\n",
        text("reply ", f"bold {GOOD}")
        + text(", ".join(str(fact) for fact in facts if fact), MUTED),
        text(call["text"] or ""),
        text(f"The options, in the prompt's order: {shares}") if shares else None,
        text(f"It ended by {call['finish']}.", CAUTION) if call["finish"] != "stop" else None,
    )
