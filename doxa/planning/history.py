"""A study's earlier runs: which they are, and what a new run takes over from them.

This runs in the client, which can see whether an earlier run's study file is still there.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from doxa.adapters.hosted.provider import provider_for
from doxa.adapters.models import GgufModel, HostedModel
from doxa.client.connection import Client
from doxa.client.terms import Ancestry
from doxa.errors import InputError
from doxa.planning.bundle import Bundle, FirstSpellings, Prepared
from doxa.studies.config.study_file import is_gone
from doxa.studies.config.variables import Measure


@dataclass(frozen=True)
class EarlierRun:
    run: int
    identity: str
    status: str
    lineage: int
    account: int
    epoch: int
    fresh: bool
    cap_raises: int
    prepared: Prepared

    @property
    def unfinished(self) -> bool:
        return self.status in ("running", "paused")


class PlannedRun(NamedTuple):
    bundle: Bundle
    """With what it inherits."""
    ancestry: Ancestry
    own: Sequence[EarlierRun] = ()
    """The study's runs, the one last submitted first."""
    continued: EarlierRun | None = None
    """The run that this is, if it has one already."""
    may_reuse: bool = False


def plan_run(
    client: Client, prepare: Callable[[tuple[str, ...] | None], Bundle], *, fresh: bool
) -> PlannedRun:
    """`prepare` reads the study's data, with draws going by the given `data.id`, or by its own."""
    plain = prepare(None)
    if not client.home.database.exists():
        return PlannedRun(plain, Ancestry(epoch=None, fresh=True) if fresh else Ancestry())
    runs, study = list(_earlier_runs(client)), plain.prepared
    deleted = client.sql("from deleted_runs() order by account desc").to_pylist()
    lineage = _lineage(study, runs, deleted)
    own = [run for run in runs if run.lineage == lineage]
    # A copy of a study is a study of its own, but draws and replies are still worth taking over.
    related = own or [run for run in runs if _overlap(study, run.prepared)]
    spent = [row for row in deleted if row["lineage"] == lineage]
    ancestry = Ancestry(
        lineage=lineage, cap_raises=max((run.cap_raises for run in related), default=0)
    )
    if own:
        ancestry = ancestry.model_copy(update={"account": own[0].account, "epoch": own[0].epoch})
    elif spent:
        ancestry = ancestry.model_copy(update={key: spent[0][key] for key in ("account", "epoch")})
    elif related:
        ancestry = ancestry.model_copy(update={"epoch": related[0].epoch})
    in_epoch = [run for run in runs if run.epoch == ancestry.epoch]
    bundle = _inheriting(plain, prepare, related[0] if related else None, in_epoch)
    continued = next((run for run in in_epoch if run.identity == bundle.identity), None)
    latest = continued if continued in own else next(iter(own), None)
    if latest and latest.fresh and latest.unfinished:
        ancestry = ancestry.model_copy(update={"fresh": True})
    elif fresh:
        anew = {"account": None, "epoch": None, "fresh": True}
        return PlannedRun(bundle, ancestry.model_copy(update=anew), own)
    if continued and continued not in related[:1]:
        bundle = _inheriting(plain, prepare, continued, in_epoch)
    return PlannedRun(bundle, ancestry, own, continued, may_reuse=bool(in_epoch))


def same_source(prepared: Prepared, name: str) -> dict[str, Any]:
    """Equal for two models whose settings differ in nothing that a whole reply depends on."""
    model, source = prepared.study.models[name], prepared.source(name)
    # A schema is part of each request that has one, and `OutputCaps` sees to the cap.
    source = {k: v for k, v in source.items() if k not in ("max_tokens", "structured")}
    if isinstance(model, GgufModel):
        return {"temperature": 1} | source
    if not isinstance(model, HostedModel):
        return source
    provider = provider_for(model)
    address = provider.address
    port = address.port or {"http": 80, "https": 443}[address.scheme]
    return source | {"base_url": (address.hostname, port, provider.root(), address.query)}


def _earlier_runs(client: Client) -> Iterator[EarlierRun]:
    rows = client.sql(
        """select run, identity, status, lineage, account, epoch, fresh, cap_raises, prepared
        from stored_runs() where package is null order by submitted_at desc, run desc"""
    )
    for row in rows.to_pylist():
        with suppress(ValidationError):  # Its provider may no longer be installed.
            yield EarlierRun(**row | {"prepared": Prepared.model_validate_json(row["prepared"])})


def _lineage(
    study: Prepared, runs: Sequence[EarlierRun], deleted: Sequence[dict[str, Any]]
) -> int | None:
    latest: dict[int, EarlierRun] = {}
    for run in runs:
        latest.setdefault(run.lineage, run)
    # The study that last had this very file comes before one whose file is gone.
    for run in sorted(latest.values(), key=lambda run: run.prepared.path != study.path):
        if _same_study(study, run.prepared):
            return run.lineage
    marks = set(study.marks())
    return next((row["lineage"] for row in deleted if marks.intersection(row["marks"])), None)


def _same_study(new: Prepared, old: Prepared) -> bool:
    """A name that its user gave settles it. Otherwise two signs out of three do, so that a study
    may be renamed, and two folders may each have a study.toml."""
    named_alike = new.study.name == old.study.name
    if named_alike and new.study.name != Path(new.path).stem:
        return True
    takes_its_place = new.path == old.path or is_gone(Path(old.path))
    return sum([named_alike, takes_its_place, _overlap(new, old)]) >= 2


def _overlap(new: Prepared, old: Prepared) -> bool:
    """Whether they put a question of the same data to the same model."""

    def data(prepared: Prepared) -> set[object]:
        return {prepared.audit.sha256, Path(prepared.path).parent / prepared.study.data.file}

    def asked(prepared: Prepared) -> set[object]:
        return {prepared.measures[name].column for name in prepared.study.questions}

    def models(prepared: Prepared) -> set[object]:
        # `doxa plan` may not know a model file's hash, so local models count as one.
        studied = prepared.study.models.values()
        return {m.model if isinstance(m, HostedModel) else type(m) for m in studied}

    return all(signs(new) & signs(old) for signs in (data, asked, models))


def _inheriting(
    bundle: Bundle,
    prepare: Callable[[tuple[str, ...] | None], Bundle],
    parent: EarlierRun | None,
    runs: Sequence[EarlierRun],
) -> Bundle:
    """Names go into draws, and settings into hashes, so each stays as it was first spelt."""
    new = bundle.prepared
    old = parent.prepared if parent else new
    first_id = _first_id(new, old)
    if first_id is not None:
        try:
            bundle = prepare(first_id)
        except InputError:  # The old ids are gone from the file, or no longer tell rows apart.
            first_id = None
    earlier = [run.prepared for run in sorted(runs, key=lambda run: run is not parent)]
    sources = {name: _first_source(new, name, earlier) for name in new.study.models}
    first_spellings = FirstSpellings(
        id=first_id,
        steps=dict(_first_step_names(new, old)),
        sources={name: spelt for name, spelt in sources.items() if spelt != new.source(name)},
    )
    measures = {
        name: measure.model_copy(update={"first_name": _first_name(measure, new, old)})
        for name, measure in bundle.prepared.measures.items()
    }
    inherited = bundle.prepared.model_copy(
        update={"first_spellings": first_spellings, "measures": measures}
    )
    # A bundle that inherits nothing keeps the trials that it has already laid out.
    return bundle if inherited == bundle.prepared else replace(bundle, prepared=inherited)


def _first_id(new: Prepared, old: Prepared) -> tuple[str, ...] | None:
    own, before = new.study.data.id, old.study.data.id
    if own != before and new.audit.sha256 != old.audit.sha256:
        return None  # In other data, a new id is meant to be one.
    first = before if old.first_spellings.id is None else old.first_spellings.id
    return None if first == own else first


def _first_name(measure: Measure, new: Prepared, old: Prepared) -> str | None:
    def unchanged(before: Measure) -> bool:
        now = new.measures.get(before.name)
        return now is not None and now.column == before.column

    alike = [before for before in old.measures.values() if before.column == measure.column]
    namesakes = [before for before in alike if before.name == measure.name]
    renamed = [b for b in alike if b.options == measure.options and not unchanged(b)]
    first = next((before.drawn_as for before in namesakes or renamed), measure.name)
    return None if first == measure.name else first


def _first_step_names(new: Prepared, old: Prepared) -> Iterator[tuple[str, str]]:
    """A renamed step is known by its place among those whose names are gone."""
    gone = [name for name in old.study.steps if name not in new.study.steps]
    added = [name for name in new.study.steps if name not in old.study.steps]
    before = {name: name for name in new.study.steps} | dict(zip(added, gone, strict=False))
    for name, last in before.items():
        if (first := old.first_spellings.steps.get(last, last)) != name:
            yield name, first


def _first_source(new: Prepared, name: str, earlier: Sequence[Prepared]) -> dict[str, Any]:
    """The very same settings come first, so that an unchanged model always finds its replies."""
    for seen_as in (Prepared.source, same_source):
        wanted = seen_as(new, name)
        for old in earlier:
            for other in old.study.models:
                if seen_as(old, other) == wanted:
                    return old.spelt_source(other)
    return new.source(name)
