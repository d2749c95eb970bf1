"""Blocks as HTML."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from doxa.client.status import RunStatus
from doxa.report.blocks import Figure, Section
from doxa.saving import slug
from doxa.text import literal
from doxa.verdict import Verdict
from doxa.verdict.parts import SCREEN_CARDS, Line
from doxa.version import __version__

TEMPLATES = Path(__file__).parent / "templates"
SIGNATURE = '<meta name="generator" content="Doxa'


def report_page(status: RunStatus, sections: Sequence[Section], files: Mapping[Figure, str]) -> str:
    script = (TEMPLATES / "script.html").read_text(encoding="utf-8")
    code = script.strip().removeprefix("<script>").removesuffix("</script>")
    return (
        _templates()
        .get_template("report.html")
        .render(
            status=status,
            sections=sections,
            files=files,
            version=__version__,
            today=f"{datetime.now(UTC):%Y-%m-%d}",
            script=Markup(script),
            script_hash=Markup(b64encode(hashlib.sha256(code.encode()).digest()).decode()),
        )
    )


def notebook_verdict(verdict: Verdict, summary: str = "") -> str:
    return _templates().get_template("notebook.html").render(verdict=verdict, summary=summary)


def notebook_plan(title: str, parts: Sequence[object]) -> str:
    return _templates().get_template("plan.html").render(title=title, parts=parts)


@cache
def _templates() -> Environment:
    made = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals["open_cards"] = SCREEN_CARDS
    made.filters |= {
        "tone": _tone,
        "kind": lambda block: type(block).__name__,
        "prose": _prose,
        "number": _number,
        "slug": slug,
    }
    return made


def _shown(value: Any) -> Any:
    return value if isinstance(value, Markup) else literal(value)


def _prose(text: str) -> Markup:
    """Sentences name commands and views in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(literal(text)))))


def _tone(cell: str) -> str:
    """Of a ranking's cell, where a fault goes by its direction, such as "narrow" or "5.4 off"."""
    is_fault = re.search("[a-z]", cell) and not cell.startswith(("match", "unclear"))
    return "bad" if is_fault else Line("", cell, "").tone


def _number(cell: str) -> Markup:
    """A figure's interval stays on one line, and is set smaller."""
    return Markup(re.sub(r"\[.*\]", r"<small>\g<0></small>", str(escape(literal(cell)))))
