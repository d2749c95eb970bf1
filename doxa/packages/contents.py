"""The files in a package, and its study as it may travel: with no path, address or secret."""

import re
from typing import Any

from doxa import plugins
from doxa.adapters.models import GgufModel, HostedModel
from doxa.client.record import RunRecord
from doxa.errors import InputError
from doxa.packages.archive import Damaged, Described, Table, validated
from doxa.planning.bundle import Prepared
from doxa.report.sections.methods import without_texts
from doxa.studies.config.schema import DEFAULT_TASK
from doxa.text import literal

STUDY, RUN, REPORT, README = "study.json", "run.json", "report.html", "README.txt"
SEALED = "sealed.bin"
"""Without the data: a locked zip of STUDY, RUN and the tables that RUN lists."""
MARGINS = "margins.csv"
"""In that zip, if the survey's weights are raked. With the data, the rows have those weights."""
NO_ADDRESS = "https://withheld.invalid"
"""No host can have a name with this ending (RFC 2606)."""
_LOCAL_PATH = re.compile(r"[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]|.*\.gguf$", re.DOTALL)


class Contents(Described):
    """The file RUN."""

    record: RunRecord
    log: dict[str, Table]
    """The tables of `sql.packing.LOG`."""
    inputs: dict[str, Table]
    """Those of `Bundle.inputs`."""


def file_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1] or "."


def model_name(name: str) -> str:
    """A server of one's own often names a model by the path of its files."""
    return file_name(name) if _LOCAL_PATH.match(name) else name


def portable(prepared: dict[str, Any]) -> Prepared:
    """From a stored run's JSON, which it changes.

    Replaying does this too, and before anything is looked up by name, as a package may have been
    written by hand.
    """
    try:
        _strip(prepared)
    except (AttributeError, KeyError, TypeError):
        raise Damaged(f"{STUDY} is not a study") from None
    return validated(Prepared, prepared, STUDY)


def _strip(prepared: dict[str, Any]) -> None:
    study, audit = prepared["study"], prepared["audit"]
    if (task := study.get("task", DEFAULT_TASK)) not in plugins.own(plugins.TASKS):
        raise InputError(
            f'its task "{literal(task)}" comes from a plugin, and replaying loads no plugin.'
        )
    _strip_folders(prepared, "path")
    _strip_folders(study, "corrections")
    _strip_folders(data := study["data"], "path", "margins", "shares")
    data["join"] = [file_name(path) for path in data.get("join", ())]
    for variable in (*study["variables"].values(), *prepared["measures"].values()):
        for shown in variable.get("shows", {}).values():
            _strip_folders(shown, "file", "image")
    study["budget"] = None
    study["models"] = {name: _model(settings) for name, settings in study["models"].items()}
    prepared.get("first_spellings", {}).pop("sources", None)
    # These quote cells and files that the study did not use.
    audit["bad_images"] = {}
    audit["missing"] = {name: {"missing": sum(n.values())} for name, n in audit["missing"].items()}


def _model(settings: dict[str, Any]) -> dict[str, Any]:
    files = ("gguf", "mmproj", "recorded")
    unwanted = {*GgufModel.OPERATING, *HostedModel.OPERATING, "headers"}.difference(files)
    model = {key: value for key, value in settings.items() if key not in unwanted}
    _strip_folders(model, *files)
    if "api" in model:
        model["model"] = model_name(model["model"])
        model["extra"] = without_texts(model.get("extra", {}))
        if model["api"] not in plugins.own(plugins.PROVIDERS):
            # Any provider will do where nothing is sent, and the name keeps the true one.
            name = f"{model['model']} (by the plugin {model['api']})"
            model |= {"api": "openai", "model": name, "base_url": NO_ADDRESS}
        elif model.get("base_url"):
            model["base_url"] = NO_ADDRESS
    return model


def _strip_folders(table: dict[str, Any], *keys: str) -> None:
    for key in keys:
        if table.get(key):
            table[key] = file_name(table[key])
