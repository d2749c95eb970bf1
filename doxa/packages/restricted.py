"""A package without its data: the survey's files make its rows again, and unlock the rest.

Replies may repeat a persona, and even a bare answer tells of the person that it was given for. So
all that goes by respondent is locked with a key that only the files' own bytes give.
"""

import hashlib
import hmac
import secrets
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import polars as pl
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from doxa.adapters.models import RecordedModel
from doxa.errors import InputError
from doxa.packages.archive import Damaged, DataFile, Seal
from doxa.planning.bundle import Prepared
from doxa.studies.config.stimulus import Shown
from doxa.studies.data.loading import load_survey
from doxa.studies.data.readers import read_table
from doxa.studies.data.readers.source import reading
from doxa.studies.data.survey import IMAGE, IMAGE_HASH, Survey

KEPT = "kept"
"""In place of the input `rows`: each one's `place` among those that `recoded` gives, and the hash
of its image. Rows are missing from it where an image could not be read."""
MADE_AGAIN = ("rows", "strata", "formulas", "regressors")
"""The inputs that hold people's answers."""
BLOCK_BYTES = 2**20
_NONCE = bytes(12)
"""Each key has a salt of its own, and so is used once."""


def sha256(path: Path) -> str:
    return _digest(path, hashlib.sha256).hex()


def lock(source: Path, target: Path, files: Sequence[Path]) -> Seal:
    salt = secrets.token_hex(32)
    cipher = Cipher(_key(files, salt), modes.GCM(_NONCE)).encryptor()
    with source.open("rb") as plain, target.open("wb") as locked:
        locked.writelines(map(cipher.update, _blocks(plain)))
        locked.write(cipher.finalize())
    needs = [DataFile(name=path.absolute().name, sha256=sha256(path)) for path in files]
    return Seal(needs=needs, salt=salt, tag=cipher.tag.hex())


def unlock(locked: IO[bytes], target: Path, files: Sequence[Path], seal: Seal) -> None:
    try:
        mode = modes.GCM(_NONCE, bytes.fromhex(seal.tag))
        cipher = Cipher(_key(files, seal.salt), mode).decryptor()
        with target.open("wb") as plain:
            plain.writelines(map(cipher.update, _blocks(locked)))
            plain.write(cipher.finalize())
    except (InvalidTag, ValueError):
        raise Damaged("the data that it names do not unlock it") from None


def in_order(supplied: Sequence[Path], seal: Seal) -> list[Path]:
    """The files that the package needs, found among these by their hashes."""
    by_hash = {sha256(path): path for path in supplied}
    wanted = {need.sha256 for need in seal.needs}
    for need in seal.needs:
        if need.sha256 in by_hash:
            continue
        wrong = [f"{path} has {own}. " for own, path in by_hash.items() if own not in wanted]
        raise InputError(
            f"it leaves out its data, and needs {need.name}, with the SHA-256 {need.sha256}. "
            f"{''.join(wrong)}Give that very file with --data."
        )
    if not seal.needs:
        raise Damaged("it names no data file")
    return [by_hash[need.sha256] for need in seal.needs]


def recoded(prepared: Prepared, files: Sequence[Path], margins: Path | None) -> Survey:
    """The survey from these files, and from no other that the study names."""
    study = prepared.study
    first, *joined = (str(path.absolute()) for path in files)
    places = {"path": first, "join": tuple(joined), "margins": margins and str(margins.absolute())}
    if study.type.loads:
        raise Damaged("its study has no survey file")
    # The run has its stimuli already, and a recorded model needs no pictures.
    variables = {
        name: variable.model_copy(update={"shows": dict.fromkeys(variable.shows, Shown())})
        for name, variable in study.variables.items()
        if not prepared.measures[name].made_of
    }
    changes = {
        "data": study.data.model_copy(update=places),
        "variables": variables,
        "models": {"any": RecordedModel(recorded="")},
    }
    return load_survey(study.model_copy(update=changes), Path(), prepared.first_spellings.id)


def kept_rows(survey: Survey, kept: pl.DataFrame) -> pl.DataFrame:
    rows = survey.rows[kept["place"]]
    if IMAGE_HASH not in kept.columns:
        return rows
    return rows.with_columns(kept[IMAGE_HASH], kept[IMAGE_HASH].alias(IMAGE))


def _key(files: Sequence[Path], salt: str) -> algorithms.AES:
    """The files' plain hashes are public, and say nothing of a keyed one."""
    key = bytes.fromhex(salt)
    for path in files:
        key = _digest(path, hmac.new(key, digestmod="sha256").copy)
    return algorithms.AES(key)


def _digest(path: Path, new_hash: Callable[[], Any]) -> bytes:
    """A folder of images counts by their names, which hold its labels."""
    digest = new_hash()
    if path.is_dir():
        digest.update(read_table(path).write_csv().encode())
    elif path.is_file():
        with reading(path), path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    else:
        raise InputError(f"there is no file {path}.")
    return bytes(digest.digest())


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    while block := file.read(BLOCK_BYTES):
        yield block
