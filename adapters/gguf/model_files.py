"""Find model files, and know them by their content."""

import hashlib
import re
from pathlib import Path

from platformdirs import user_cache_path

from doxa.errors import InputError
from doxa.saving import staged

HUB_NAME = re.compile(r"hf:(?P<repository>[^/]+/[^/]+)/(?P<file>.+\.gguf)", re.IGNORECASE)
SPLIT_NAME = re.compile(r"(?P<stem>.+)-\d{5}-of-(?P<count>\d{5})\.gguf")


def fetch(name: str, base: Path) -> Path:
    """The file that a study names, downloaded if need be. Of a split model, the first part."""
    if name.startswith("hf:"):
        if not (hub := HUB_NAME.fullmatch(name)):
            raise InputError(f'"{name}" is not of the form hf:OWNER/REPO/FILE.gguf.')
        paths = [download(hub["repository"], part) for part in _parts(hub["file"])]
    else:
        # Links stay unresolved: llama.cpp finds a split model's parts by their names.
        paths = [(base / Path(part).expanduser()).absolute() for part in _parts(name)]
    for path in paths:
        _check(path)
    return paths[0]


def digest(path: Path) -> str:
    """A hash of the model's content, over all its parts."""
    hashes = [_file_hash(path.with_name(part)) for part in _parts(path.name)]
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def download(repository: str, file: str) -> Path:
    """A file from Hugging Face. One that was downloaded before is used with no network."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, file))
    except errors.GatedRepoError:
        cause = "its licence must be accepted on Hugging Face first; then run `hf auth login`"
    except errors.RepositoryNotFoundError:
        cause = "there is no such repository, or it is private"
    except errors.RemoteEntryNotFoundError:
        cause = "the repository has no such file"
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
    raise InputError(f"Could not download {file} from {repository}: {cause}.")


def cache_folder() -> Path:
    return user_cache_path("doxa", ensure_exists=True)


def _parts(name: str) -> list[str]:
    if not (split := SPLIT_NAME.fullmatch(name)):
        return [name]
    stem, count = split.groups()
    return [f"{stem}-{part:05}-of-{count}.gguf" for part in range(1, int(count) + 1)] or [name]


def _check(path: Path) -> None:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read the model file {path}: {error.strerror}.") from None
    if magic != b"GGUF":
        raise InputError(f"{path} is not a GGUF file. Its download may have failed.")


def _file_hash(path: Path) -> str:
    """Remembered on disk, since hashing a large model takes many seconds."""
    stat = path.stat()
    # ctime also moves when a copy keeps the old file's mtime.
    version = repr((str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    note = cache_folder() / "digests" / hashlib.sha256(version.encode()).hexdigest()
    if note.exists() and (known := note.read_text()):
        return known
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    with staged(note) as draft:
        draft.write_text(found)
    return found
