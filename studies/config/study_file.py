"""Read a study file and check all that can be checked without its data."""

import shlex
import tomllib
import zlib
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from doxa import plugins
from doxa.adapters.models import Price, SampledModel
from doxa.errors import InputError, blaming, suggest
from doxa.saving import slug
from doxa.settings import Settings
from doxa.studies.config import toml_text
from doxa.studies.config.language import Language
from doxa.studies.config.name_lists import Batteries, spelt_out
from doxa.studies.config.schema import (
    DEFAULT_TASK,
    MODEL_KINDS,
    Data,
    Design,
    ScaleKeys,
    Step,
    Study,
    design_class,
)
from doxa.studies.config.task_type import baseline_model, task_type
from doxa.studies.config.variables import Variable

MAX_BYTES = 5_000_000  # a larger file is data, named by mistake
MAIN_ARM = "main"
_DICT_ENDING = ".python-dict"
_TABLES: dict[str, type[Settings]] = {
    "data": Data,
    "variables": Variable,
    "scales": ScaleKeys,
    "steps": Step,
    "language": Language,
}


def dict_path(name: object) -> Path:
    """Where a study that is a dict would lie if it were a file. Its name plays the file's part, in
    telling an edit from another study."""
    if name is None:
        return Path(f"study{_DICT_ENDING}")
    # With a checksum, since "a b" and "a-b" have one slug.
    return Path(f"{slug(str(name))}-{zlib.crc32(ascii(name).encode()):x}{_DICT_ENDING}")


def is_gone(path: Path) -> bool:
    """Whether a study's file has been moved or deleted. A dict never had one."""
    return path.suffix != _DICT_ENDING and not path.exists()


def blaming_study(path: Path) -> AbstractContextManager[None]:
    """A fault in a dict is known by its key alone."""
    return nullcontext() if path.suffix == _DICT_ENDING else blaming(path)


def read_study(path: Path) -> dict[str, Any]:
    """Its keys, unchecked."""
    with blaming(path):
        return _parse(path)


def load_study(path: Path, document: dict[str, Any] | None = None) -> Study:
    """`document` has its keys, if they are not to be read from the file.

    A study with batteries is `completed` later, when the columns of its data are known.
    """
    document = read_study(path) if document is None else document
    with blaming_study(path):
        with blaming("task"):
            document = _with_task(document)
            task = str(document.get("task", DEFAULT_TASK))
            own = design_class(task)
        if completes := task_type(task).completes:
            document = resolve_name(completes)(document, path.resolve().parent)
        # First with no arms, so that a fault in [design] is not laid to an arm that inherits it.
        study = _validate({"name": path.stem, **document, "arms": {}}, own)
        study = _validate({"name": study.name, **document, "arms": _whole_arms(document, own)}, own)
        study.language.check()
        return study if study.has_blocks else completed(study, {})


def completed(study: Study, batteries: Batteries) -> Study:
    """With its lists spelt out and its arms made, once all its variables are known."""
    named = study.arms != {MAIN_ARM: study.design}
    study = spelt_out(study, batteries)
    _check_names(study, "design", study.design)
    for name, design in study.arms.items():
        _check_names(study, f"arms.{name}", design)
    study = _with_made_arms(study, named=named)
    _check_models(study)
    return study


def _with_task(document: dict[str, Any]) -> dict[str, Any]:
    """Some kinds of data have a task of their own, which predicts from them."""
    data, named = document.get("data"), document.get("task", DEFAULT_TASK)
    for name, task in plugins.own(plugins.TASKS).items():
        if isinstance(data, dict) and task.data_key in data:
            if named not in (name, DEFAULT_TASK):
                raise InputError(f'"{named}" cannot use data.{task.data_key}. Remove this key.')
            return document | {"task": name}
    return document


def _parse(path: Path) -> dict[str, Any]:
    if not path.is_file():
        studies = [str(other) for other in path.parent.glob("*.toml")]
        hint = suggest(f"{path}.toml", studies) if studies else "`doxa init DATA` writes one."
        raise InputError(f"there is no such study file. {hint}")
    try:
        return _read_toml(path)
    except InputError:
        if path.suffix.lower() in ("", ".toml", ".txt"):
            raise
        raise InputError(
            f"this is not a study file. For a data file, `doxa init {shlex.quote(str(path))}` "
            "writes one."
        ) from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a study file may hold at most {MAX_BYTES // 10**6} MB.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot be opened ({error.strerror}).") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"line {line} is not UTF-8 text. Save the study as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'not a valid TOML study file: {error}. Text needs "straight quotes", and a '
            "Windows path needs forward slashes."
        ) from None


def _validate(document: dict[str, Any], design: type[Design]) -> Study:
    try:
        return Study.model_validate(document)
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and the misspelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(_explain(first, design)) from None


def _explain(error: ErrorDetails, design: type[Design]) -> str:
    place = [part for part in error["loc"] if isinstance(part, str)]
    tables = _TABLES | {"design": design, "arms": design}
    table = tables.get(place[0], Study) if len(place) > 1 else Study
    if place[0] == "models" and len(place) > 2:
        kind = place.pop(2)
        table = Price if len(place) > 3 else MODEL_KINDS[kind]
    key = ".".join(place)
    match error["type"]:
        case "extra_forbidden":
            hint = _right_place(place[-1], table, design)
            return f"{key}: there is no such key. {hint or suggest(place[-1], table.model_fields)}"
        case "missing":
            return f"{key}: this is required, and is missing or too short."
        case "union_tag_not_found":
            return (
                f"{key}: a model needs one of the keys {', '.join(MODEL_KINDS)}. A name with a "
                'dot in it needs quotes, as in [models."gpt-4.1"].'
            )
    cause = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    cause = cause.replace("a valid tuple", "a list").replace("a valid dictionary", "a table")
    if cause.endswith("?"):
        return f"{key}: {cause}"
    # A key pasted into a model's table must not be printed, and [[models]] is a list of tables.
    hidden = (dict, str, list) if place[0] == "models" else dict
    value = error["input"]
    given = "" if isinstance(value, hidden) else f" (it is {toml_text.spell(value)})"
    return f"{key}: {cause.rstrip('.')}{given}."


def _right_place(key: str, found_in: type[Settings], design: type[Design]) -> str | None:
    """A line added at a file's end falls into whichever table is last."""
    models = MODEL_KINDS.values()
    if found_in is design:
        tasks = [t for t in plugins.own(plugins.TASKS) if key in design_class(t).model_fields]
        # One that its data choose is no task to name.
        if tasks := [task for task in tasks if not task_type(task).data_key]:
            named = " or ".join(f'"{task}"' for task in tasks)
            return f"It is for task = {named}, and this study has no use for it. Remove it."
    if get_close_matches(key, found_in.model_fields, cutoff=0.8):
        return None
    homes: dict[str, Iterable[type[Settings]]] = {
        "at the top of the file, above every [table]": [Study],
        "under [data]": [Data],
        "under [design]": [design],
        "under a [variables.NAME] line": [Variable],
        "under [language]": [Language],
        "under a [models.NAME] line": [] if found_in in (Study, Price, *models) else models,
    }
    for home, tables in homes.items():
        if any(key in table.model_fields for table in tables):
            return f"It belongs {home}."
    return None


def _whole_arms(document: dict[str, Any], design: type[Design]) -> dict[str, Any]:
    arms = document.get("arms") or {MAIN_ARM: {}}
    if not isinstance(arms, dict) or not all(isinstance(arm, dict) for arm in arms.values()):
        raise InputError("arms: write each arm as a table of its own, such as [arms.full].")
    for name, arm in arms.items():
        for key in arm.keys() & design.STUDY_WIDE:
            raise InputError(f"arms.{name}.{key}: this holds for all arms. Put it in [design].")
    return {name: document["design"] | arm for name, arm in arms.items()}


def _with_made_arms(study: Study, *, named: bool) -> Study:
    """`named` says whether the file lists arms of its own."""
    made = study.design.made_arms(study.variables)
    arms = {} if made and not named and not study.design.ask else dict(study.arms)
    arms |= {name: design for name, design in made.items() if name not in arms}
    for name, design in arms.items():
        if not design.ask:
            raise InputError(f'design.ask: arm "{name}" asks nothing. List the variables to ask.')
    return study.model_copy(update={"arms": arms})


def _check_names(study: Study, key: str, design: Design) -> None:
    variables = [*design.variables().items(), *(("groups", names) for names in design.groups)]
    for kind, known, uses in (
        ("variables", study.variables, variables),
        ("steps", study.steps, design.steps().items()),
    ):
        for field, names in uses:
            for name in names:
                if name not in known:
                    raise InputError(
                        f"{key}.{field}: there is no [{kind}.{name}]. {suggest(name, known)} "
                        "Or else add that table."
                    )
                if names.count(name) > 1:
                    raise InputError(f'{key}.{field}: "{name}" is listed twice.')


def _check_models(study: Study) -> None:
    for name, model in study.models.items():
        if name.startswith(prefix := baseline_model("")):
            raise InputError(f'models.{name}: names that begin "{prefix}" are kept for baselines.')
        greedy = isinstance(model, SampledModel) and model.temperature == 0
        if not greedy or name not in study.studied:
            continue
        for arm, design in study.arms.items():
            if design.asks_again(study.variables):
                raise InputError(
                    f'models.{name}.temperature: at 0, the repeats or re-asks of arm "{arm}" '
                    "would only copy one reply. Raise it, or set repeats = 1 and reask = 0."
                )
