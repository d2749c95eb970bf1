"""What a user is told that a run will cost, and when they must agree to it first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from doxa.adapters.gguf.model_files import HUB_NAME, cache_folder
from doxa.adapters.hosted.provider import provider_for
from doxa.adapters.models import GgufModel
from doxa.client.connection import Client
from doxa.client.status import ASK_ABOVE_DOLLARS, RunStatus
from doxa.client.terms import Ancestry, CostTerms, allowance
from doxa.planning.bundle import Bundle
from doxa.planning.estimate import ModelEstimate, ReusableReplies, Span, estimate
from doxa.planning.expected_sample import ExpectedSample, expected_sample
from doxa.planning.history import PlannedRun, plan_run
from doxa.planning.preparation import prepare, with_model_files
from doxa.sql.database import Locked
from doxa.sql.records import STORED_REPLIES, StoredReply
from doxa.sql.spending import SPENT
from doxa.studies.config.study_file import load_study
from doxa.studies.design.stopping import trials_of
from doxa.text import count, dollars, duration, stretch

ASK_ABOVE_UNPRICED_CALLS = 20_000
HASHES_AT_ONCE = 20_000
"""As many as fit into the text of one query."""


@dataclass(frozen=True)
class RunEstimate:
    planned: PlannedRun
    estimates: Sequence[ModelEstimate]
    status: RunStatus | None
    """Of the run that is continued."""
    spent: float
    """By the study, over all its edits."""
    served: dict[str, str | None]
    fault: str | None = None
    """Why earlier runs could not be read."""
    sample: ExpectedSample | None = None
    """Who is expected to be asked, if the study has a `precision`."""

    @property
    def dollars(self) -> Span | None:
        """What the rest of the run will cost, as far as prices are known."""
        if self.status and (measured := self.status.cost_ahead) is not None:
            return Span(measured, measured)
        spans = [found.dollars for found in self.estimates if found.dollars]
        total = Span(sum(span.low for span in spans), sum(span.high for span in spans))
        return total if total.high or len(spans) == len(self.estimates) else None

    def sentences(self) -> Iterator[str]:
        calls, new = (sum(getattr(e, field) for e in self.estimates) for field in ("calls", "new"))
        if calls:
            about = "" if all(found.exact for found in self.estimates) else "About "
            verb = "is" if new == 1 else "are"
            cost = (
                f", at an estimated {in_dollars(self.dollars)}"
                if self.dollars and self.dollars.high
                else ""
            )
            rest = " The others have stored replies." if new < calls else ""
            yield f"{about}{new:,} of {count(calls, 'request')} {verb} new{cost}.{rest}"
        if new:
            yield from self.notes()

    def notes(self) -> Iterator[str]:
        """What the study's earlier runs mean for this one."""
        if self.fault:
            yield self.fault
        budget = self.planned.bundle.prepared.study.budget
        if budget is not None and self.spent:
            yield f"The study has spent {dollars(self.spent)} of its budget of {dollars(budget)}."
        if self.status and (measured := self.status.cost_ahead) is not None:
            yield f"By the replies so far, the rest will cost about {dollars(measured)}."

    def warning(self) -> str | None:
        """What the user should agree to before a study with no budget starts, if anything."""
        prepared = self.planned.bundle.prepared
        if prepared.study.budget is not None:
            return None
        if self.status and self.status.heading is not None:
            return self.status.cost_warning()
        hosted = prepared.hosted()
        # A model that may or may not reason gets the benefit of the doubt, until it has replied.
        likely, unpriced = 0.0, 0
        for found in self.estimates:
            if (model := hosted.get(found.model)) and found.dollars:
                reasons = provider_for(model).told_to_reason()
                likely += found.dollars.high if reasons else found.dollars.low
            elif model and provider_for(model).key_variable:
                unpriced += found.new
        if likely > ASK_ABOVE_DOLLARS and self.dollars:
            return f"This study has no budget, and may cost about {in_dollars(self.dollars)}."
        if unpriced > ASK_ABOVE_UNPRICED_CALLS:
            calls = f"about {unpriced:,} calls"
            return f"This study has no budget, and makes {calls} at an unknown price."
        return None

    def terms(self, *, agreed: bool) -> CostTerms:
        """Counted from now: the daemon adds the requests that the run has paid for already."""
        prepared = self.planned.bundle.prepared
        agreed = agreed or prepared.study.budget is not None
        spent = (self.status.cost if self.status else None) or 0
        # Some services state each charge although no list has their prices.
        known = self.dollars and all(found.dollars for found in self.estimates)
        shown = self.dollars.high if self.dollars and known else None
        return CostTerms(
            allowance=allowance(spent, shown, agreed=agreed),
            requests={found.model: found.new for found in self.estimates},
            served=self.served,
        )


def estimate_run(client: Client, planned: PlannedRun, *, whole: bool = False) -> RunEstimate:
    """A complete run has nothing to ask, and is estimated only if it is wanted `whole`."""
    bundle, ancestry, continued = planned.bundle, planned.ancestry, planned.continued
    if continued and continued.status == "complete" and not whole:
        return RunEstimate(planned, (), None, 0, {})
    stored = ReusableReplies()
    if planned.may_reuse and ancestry.epoch is not None:
        raises = continued.cap_raises if continued else ancestry.cap_raises
        stored = ReusableReplies(partial(_find, client), ancestry.epoch, raises)
    sample = _expected_sample(client, planned)
    estimates = [
        _estimate_range(bundle, name, stored, sample) if sample else estimate(bundle, name, stored)
        for name in bundle.prepared.study.studied
    ]
    spent = 0.0
    if ancestry.account is not None and bundle.prepared.study.budget is not None:
        spent = client.sql(f"select {SPENT.replace('$account', str(ancestry.account))}")[0][
            0
        ].as_py()
    status = client.status(continued.run) if continued else None
    served = _served_before(client, planned, estimates)
    return RunEstimate(planned, estimates, status, spent, served, sample=sample)


def _expected_sample(client: Client, planned: PlannedRun) -> ExpectedSample | None:
    if not planned.bundle.task.design.precision:
        return None
    sample = expected_sample(planned.bundle.task)
    if planned.continued:
        stored = client.sql(f"from stored_reaches({planned.continued.run:d})")
        return sample.given(pl.DataFrame(stored))
    return sample


def _estimate_range(
    bundle: Bundle, name: str, stored: ReusableReplies, sample: ExpectedSample
) -> ModelEstimate:
    """That of the likely sample. Its dollars reach up to those of the largest, as the run is paused
    if it heads far past them."""
    likely, most = (
        estimate(bundle, name, stored, trials_of(bundle.task, sample.rule.asked(reaches)))
        for reaches in (sample.likely, sample.at_most)
    )
    if most.new <= likely.new:
        return likely
    price = likely.dollars and most.dollars and Span(likely.dollars.low, most.dollars.high)
    time = f" and {duration(most.seconds)}" if most.seconds else ""
    note = f"For the precision, {name} may need up to {count(most.new, 'new call')}{time}."
    notes = " ".join(filter(None, [note, most.note]))
    return replace(likely, exact=False, dollars=price, note=notes)


def preview(client: Client, path: Path, document: dict[str, Any] | None = None) -> RunEstimate:
    """For `doxa plan`, which starts no daemon and downloads no model."""
    study = load_study(path, document)
    local = [model for model in study.models.values() if isinstance(model, GgufModel)]
    names = [name for model in local for name in (model.gguf, model.mmproj) if name]
    # Replies are stored under a hash of the model's file, so one that is not here has none.
    base = path.resolve().parent
    at_hand = client.home.database.exists() and all(_is_at_hand(name, base) for name in names)

    def prepared(first_id: tuple[str, ...] | None) -> Bundle:
        bundle = prepare(study, path, first_id)
        return with_model_files(bundle) if at_hand else bundle

    try:
        return estimate_run(client, plan_run(client, prepared, fresh=False), whole=True)
    except Locked as error:
        alone = estimate_run(client, PlannedRun(prepared(None), Ancestry()))
        return replace(alone, fault=f"Stored replies are not counted, since {error}")


def in_dollars(span: Span) -> str:
    return stretch(dollars(span.low), dollars(span.high))


def _is_at_hand(name: str, base: Path) -> bool:
    if name == "demo":
        return any(cache_folder().glob("*-Q8_0.gguf"))
    if hub := HUB_NAME.fullmatch(name):
        from huggingface_hub import try_to_load_from_cache

        return isinstance(try_to_load_from_cache(hub["repository"], hub["file"]), str)
    return (base / Path(name).expanduser()).is_file()


def _find(client: Client, hashes: Sequence[str]) -> list[StoredReply]:
    found = []
    for start in range(0, len(hashes), HASHES_AT_ONCE):
        listed = " ".join(hashes[start : start + HASHES_AT_ONCE])
        wanted = f"select unnest(string_split('{listed}', ' ')) as request"
        rows = client.sql(f"with wanted as ({wanted}) {STORED_REPLIES}").to_pylist()
        found += [StoredReply(**row) for row in rows]
    return found


def _served_before(
    client: Client, planned: PlannedRun, estimates: Sequence[ModelEstimate]
) -> dict[str, str | None]:
    """For `CostTerms.served`: a study can be analysed anew when its server is gone."""
    hosted = planned.bundle.prepared.hosted()
    settled = {found.model for found in estimates if found.model in hosted and not found.new}
    runs = [run.run for run in planned.own if run.account == planned.ancestry.account]
    if not (settled and runs):
        return {}
    rows = client.sql(f"from last_served({runs})").to_pylist()
    return {row["model"]: row["served"] for row in rows if row["model"] in settled}
