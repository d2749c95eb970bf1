"""What the keys do to a run."""

import asyncio
import re
from collections.abc import Callable
from typing import Any

import orjson
from textual.app import App
from textual.binding import Binding

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.errors import InputError
from doxa.report import write_report
from doxa.text import count, dollars
from doxa.tui.dialogs.chooser import Chooser
from doxa.tui.dialogs.forms import Confirm, Field, Form
from doxa.verdict import Results

STEERING = [
    Binding(key, f"steer('{name.lower()}')", name, show=False, tooltip=tooltip)
    for key, name, tooltip in (
        ("p", "Pause", "Pause the run. Requests in flight are still stored"),
        ("r", "Resume", "Go on with the run, with the keys in this shell"),
        ("x", "Cancel", "End the run, and keep what it has"),
        ("t", "Retry", "Ask failed and truncated trials again"),
        ("l", "Limits", "Change a hosted model's rate limits"),
        ("b", "Budget", "Change the run's budget"),
        ("w", "Report", "Write the run's report into the current folder"),
    )
]
# A comma counts only between thousands, as "1,5" may mean one and a half.
_AMOUNT = re.compile(r"\$?\s*([1-9]\d{0,2}(,\d{3}){1,4}(\.\d*)?|\d{1,15}(\.\d*)?|\.\d+)", re.ASCII)


def applies(command: str, status: RunStatus | None) -> bool:
    if status is None:
        return False
    stalled = not status.active or any(model.halted for model in status.asked)
    return {
        "pause": status.status == "running",
        "resume": status.status == "paused" or (status.unfinished and stalled),
        "cancel": status.unfinished,
        "limits": status.status != "complete",
        "budget": status.status != "complete",
    }.get(command, True)


class Steering:
    """Each command returns what to tell the user, or None if they thought better of it."""

    def __init__(self, app: App[None], client: Client, status: RunStatus) -> None:
        self._app, self._client, self._status, self._run = app, client, status, status.run
        self._ask = app.push_screen_wait

    async def pause(self) -> str:
        await asyncio.to_thread(self._client.pause, self._run)
        return f"Run {self._run} is paused."

    async def resume(self) -> str | None:
        warning = self._status.cost_warning()
        if warning and not await self._ask(Confirm(warning, "Go on", "Stay paused")):
            return None
        await asyncio.to_thread(self._client.resume, self._run)
        return f"Run {self._run} goes on."

    async def cancel(self) -> str | None:
        question = f"Cancel run {self._run} of {self._status.study}? Its replies are kept."
        if not await self._ask(Confirm(question, "Cancel the run", "Keep it")):
            return None
        await asyncio.to_thread(self._client.cancel, self._run)
        return f"Run {self._run} is cancelled."

    async def retry(self) -> str:
        if trials := await asyncio.to_thread(self._client.retry, self._run):
            return f"Asking {count(trials, 'trial')} again."
        return f"Run {self._run} has nothing to retry."

    async def budget(self) -> str | None:
        field = Field("Dollars", _typed(self._status.budget), amount, "no budget")
        hint = f"It has spent {dollars(self._status.cost or 0)} so far."
        form = Form(f"Budget of run {self._run}", hint, {"budget": field})
        if not (values := await self._ask(form)):
            return None
        budget = values["budget"]
        await asyncio.to_thread(self._client.set_budget, self._run, budget)
        has = "no budget" if budget is None else f"a budget of {dollars(budget)}"
        advice = " Press r to go on." if self._status.status == "paused" else ""
        return f"Run {self._run} has {has}.{advice}"

    async def limits(self) -> str | None:
        hosted = await asyncio.to_thread(self._hosted_models)
        if not (names := list(hosted)):
            return f"Run {self._run} has no hosted model, and so no rate limits."
        place = await self._ask(Chooser("Model", names)) if names[1:] else 0
        if place is None:
            return None
        name = names[place]
        form = Form(f"Limits of {name}", "The study file stays as it is.", _limits(hosted[name]))
        if not (values := await self._ask(form)):
            return None
        await asyncio.to_thread(self._client.set_limits, self._run, name, **values)
        return f"The limits of {name} are changed."

    async def report(self) -> str:
        self._app.notify(f"Writing the report of run {self._run}…", timeout=2)
        return f"The report is {await asyncio.to_thread(write_report, self._client, self._status)}"

    def _hosted_models(self) -> dict[str, dict[str, Any]]:
        results = Results(self._client, self._status)
        (row,) = results.rows("select prepared from stored_runs() where run = $run")
        models = orjson.loads(row["prepared"])["study"]["models"]
        return {name: settings for name, settings in models.items() if "api" in settings}


def amount(typed: str) -> float | None:
    if not typed:
        return None
    if not (found := _AMOUNT.fullmatch(typed)) or not (number := float(found[1].replace(",", ""))):
        raise InputError("give a number above 0, such as 2.5 or 1,000.")
    return number


def _whole(typed: str) -> int:
    if not (number := amount(typed)) or not number.is_integer():
        raise InputError("give a whole number, such as 16.")
    return int(number)


def _limits(settings: dict[str, Any]) -> dict[str, Field]:
    def field(key: str, label: str, read: Callable[[str], Any], if_empty: str = "") -> Field:
        return Field(label, _typed(settings.get(key)), read, if_empty)

    learned = "learned from the service"
    return {
        "rpm": field("rpm", "Requests a minute", amount, learned),
        "tpm": field("tpm", "Tokens a minute", amount, learned),
        "concurrency": field("concurrency", "Requests at once", _whole),
    }


def _typed(number: float | None) -> str:
    return "" if number is None else f"{number:,f}".rstrip("0").rstrip(".")
