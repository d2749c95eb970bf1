"""All that a run needs. A client prepares it, and the daemon stores it with the run."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import orjson
import polars as pl

from doxa.adapters.hosted.prices import price
from doxa.adapters.hosted.provider import provider_for
from doxa.adapters.models import GgufModel, HostedModel
from doxa.adapters.recorded import RecordedAdapter
from doxa.client.connection import PackedBundle
from doxa.errors import InputError
from doxa.settings import Settings
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import Measure
from doxa.studies.data.survey import DRAWN_AS, IMAGE, Audit, Survey
from doxa.studies.design.task import AnyTask
from doxa.studies.design.trials import Corrections, Traits


class FirstSpellings(Settings):
    """What a run takes over from an earlier one, so that an edit leaves its requests the same."""

    id: tuple[str, ...] | None = None
    """The `data.id` that draws go by, if it is not the study's own."""
    steps: dict[str, str] = {}
    """The first name of each step that has been renamed."""
    sources: dict[str, dict[str, Any]] = {}
    """For each model, its settings as the hashes of its stored replies spell them."""


class Prepared(Settings):
    path: str
    """The study file."""
    study: Study
    """With its arms made, and its model files as absolute paths."""
    measures: dict[str, Measure]
    audit: Audit
    shortcuts: dict[str, tuple[str, ...]] = {}
    cautions: tuple[str, ...] = ()
    """What the plan and the verdict must say of the study itself."""
    files: dict[str, dict[str, str]] = {}
    """For each model, the SHA-256 of its files, by the key that names them."""
    first_spellings: FirstSpellings = FirstSpellings()

    def hosted(self) -> dict[str, HostedModel]:
        return {n: m for n, m in self.study.models.items() if isinstance(m, HostedModel)}

    def key_variables(self) -> set[str]:
        providers = map(provider_for, self.hosted().values())
        return {name for provider in providers for name in provider.secret_variables()}

    def check_prices(self) -> None:
        for name, model in self.hosted().items():
            if self.study.budget is not None and price(model) is None:
                raise InputError(
                    f'budget: the price of "{model.model}" is not known. Add price = {{ input = '
                    f"..., output = ... }}, in dollars per million tokens, to [models.{name}]."
                )

    def source(self, model: str) -> dict[str, Any]:
        """What answers for this model. Requests to the same source share their replies."""
        return self.study.models[model].identity() | self.files.get(model, {})

    def spelt_source(self, model: str) -> dict[str, Any]:
        """The same, as its requests' hashes have it."""
        return self.first_spellings.sources.get(model) or self.source(model)

    def marks(self) -> list[str]:
        """Hashes by which the study is known after its runs are deleted: of its file and name, and
        of its design and data."""
        design = self.study.model_dump_json(include={"design", "variables"}, exclude_defaults=True)
        texts = (f"{self.path} {self.study.name}", f"{design} {self.audit.sha256}")
        return [hashlib.sha256(text.encode()).hexdigest() for text in texts]


@dataclass(frozen=True)
class Bundle:
    prepared: Prepared
    inputs: Mapping[str, pl.DataFrame]
    """`rows` and `strata` of the survey, `recorded:MODEL` for each such model, `corrections`, and
    the `formulas` and `regressors` of its regressions."""

    @classmethod
    def unpack(cls, prepared: str, inputs: Mapping[str, bytes]) -> "Bundle":
        frames = {name: pl.read_parquet(parquet) for name, parquet in inputs.items()}
        return cls(Prepared.model_validate_json(prepared), frames)

    def packed(self) -> PackedBundle:
        inputs = {}
        for name, frame in self.inputs.items():
            frame.write_parquet(buffer := io.BytesIO())
            inputs[name] = buffer.getvalue()
        return PackedBundle(self.prepared.model_dump_json(), inputs, self.prepared.key_variables())

    def traits(self, name: str | None, cap_raises: int = 0) -> Traits:
        if recording := self.recordings.get(name or ""):
            return Traits(recorded=True, recording=recording, corrections=self._corrections)
        model = self.prepared.study.models.get(name or "")
        return Traits(
            local=isinstance(model, GgufModel),
            structured=isinstance(model, HostedModel) and model.structured,
            cap_raises=cap_raises,
            corrections=self._corrections,
        )

    @cached_property
    def recordings(self) -> dict[str, RecordedAdapter]:
        tables = {name: self.inputs.get(f"recorded:{name}") for name in self.prepared.study.models}
        return {name: RecordedAdapter(table) for name, table in tables.items() if table is not None}

    @cached_property
    def _corrections(self) -> Corrections:
        rows = self.inputs["corrections"].iter_rows() if "corrections" in self.inputs else ()
        return {(question, id_): label or number for question, id_, label, number in rows}

    @cached_property
    def task(self) -> AnyTask:
        prepared = self.prepared
        survey = Survey(
            self.inputs["rows"], self.inputs["strata"], prepared.measures, prepared.audit
        )
        made: AnyTask = resolve_name(prepared.study.type.trials)(
            prepared.study, survey, prepared.shortcuts
        )
        return made

    @cached_property
    def identity(self) -> str:
        """The same for the same study of the same data, wherever their files lie."""
        prepared = self.prepared
        files = {"path", "margins", "shares"}
        study = prepared.study.model_dump(
            mode="json",
            exclude={"budget": True, "models": True, "corrections": True, "data": files},
            exclude_defaults=True,
        )
        sources = {model: prepared.source(model) for model in prepared.study.models}
        # Defaults are left out, so that a key added to Doxa leaves older studies as they were.
        unplaced: dict[str, Any] = {"first_name": True, "shows": {"__all__": {"image"}}}
        measures = [
            measure.model_dump(mode="json", exclude=unplaced, exclude_defaults=True)
            for measure in prepared.measures.values()
        ]
        digest = hashlib.sha256(
            orjson.dumps([study, sources, measures], option=orjson.OPT_SORT_KEYS)
        )
        digest.update(orjson.dumps(list(prepared.study.arms)))  # their order numbers the trials
        for name in ("rows", "strata"):
            frame = self.inputs[name].drop(IMAGE, DRAWN_AS, strict=False)
            digest.update(frame.write_csv().encode())
        if "corrections" in self.inputs:
            digest.update(self.inputs["corrections"].write_csv().encode())
        return digest.hexdigest()
