"""A study as Python hands it over: a file or a dict, with DataFrames in place of its tables."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from doxa.errors import InputError
from doxa.studies.config.study_file import dict_path, read_study
from doxa.studies.data.readers.frames import is_frame, is_pandas, standing_in

Document = dict[str, Any]
MAX_DEPTH = 20
"""Far more than any study has, so that a dict that holds itself is refused."""
_TABLE_KEYS = ("path", "join", "margins", "shares", "recorded", "corrections")


class GivenStudy(NamedTuple):
    path: Path
    document: Document
    """Its keys, as a study file would give them."""


@contextmanager
def given_study(study: object, data: object = None) -> Iterator[GivenStudy]:
    """`data` takes the place of the study's own. Its frames can be read until this ends."""
    frames: dict[str, Any] = {}
    if isinstance(study, Mapping):
        keys = dict(study)
    elif isinstance(study, str | os.PathLike):
        keys = read_study(path := Path(study).expanduser())
    else:
        raise InputError(f"A study is a dict or the path of a study file, not {_kind(study)}.")
    if is_frame(keys.get("data")):
        keys["data"] = {"path": keys["data"]}
    if data is not None:
        keys["data"] = _with_data(keys.get("data") or {}, data)
    document = _plain(keys, (), frames)
    if isinstance(study, Mapping):
        path = dict_path(document.get("name"))
    with standing_in(frames):
        yield GivenStudy(path, document)


def _with_data(keys: Any, data: object) -> Any:
    if isinstance(data, str | os.PathLike):
        data = Path(data).expanduser().absolute()  # as its caller means it, not the study file
    elif not is_frame(data):
        raise InputError(f"data is a Polars or pandas DataFrame, or a path, not {_kind(data)}.")
    if not isinstance(keys, Mapping):
        return {"path": data}
    return {**keys, "shares" if keys.get("shares") is not None else "path": data}


def _plain(value: Any, place: tuple[str, ...], frames: dict[str, Any]) -> Any:
    """As TOML would give it. Each frame is added to `frames`, and leaves its name in its place."""
    key = ".".join(place)
    if len(place) > MAX_DEPTH:
        raise InputError(f"{place[0]}: its dicts are nested too deeply.")
    if isinstance(value, np.floating):
        return float(str(value))  # so that 0.1 in single precision is still 0.1
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if is_frame(value):
        return _named(value, place, frames)
    if isinstance(value, Mapping):
        given = [(_key(name, key), item) for name, item in value.items() if item is not None]
        table = {name: _plain(item, (*place, name), frames) for name, item in given}
        if len(table) < len(given):
            raise InputError(f"{key}: a key is given twice, as a number and as text.")
        return table
    if is_pandas(value, "Series"):
        raise InputError(f"{key}: a Series could be a list or a dict. Use tolist() or to_dict().")
    # A set has another order in each process, and other prompts would be paid for each time.
    is_ordered = not isinstance(value, Set) or isinstance(value, type({}.keys()))
    if isinstance(value, Iterable) and is_ordered and not isinstance(value, bytes):
        return [_plain(item, place, frames) for item in value]
    raise InputError(f"{key}: it should be text, a number, a list or a dict, not {_kind(value)}.")


def _key(name: object, place: str) -> str:
    if isinstance(name, bool | np.bool_):
        return str(name).lower()
    if isinstance(name, str | int | float | np.number):
        return str(name)
    raise InputError(f"{place or 'The study'}: a key is text or a number, not {_kind(name)}.")


def _named(frame: Any, place: tuple[str, ...], frames: dict[str, Any]) -> str:
    """The name reads as a file's does, in messages and in the report's methods."""
    if place[-1] not in _TABLE_KEYS:
        raise InputError(f"{'.'.join(place)}: this cannot be a DataFrame.")
    for name, known in frames.items():
        if known is frame:
            return name
    name = "the DataFrame" if place[-1] == "path" else f"the {place[-1]} DataFrame"
    if name in frames:
        name += f" {len(frames) + 1}"
    frames[name] = frame
    return name


def _kind(value: object) -> str:
    return "None" if value is None else f"a {type(value).__name__}"
