"""Where Doxa keeps its state."""

import fcntl
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from doxa.errors import DoxaError

MAX_SOCKET_PATH = 100
"""Bytes. The kernel's limit is 104 on macOS and 108 on Linux."""


@dataclass(frozen=True)
class Home:
    folder: Path

    @classmethod
    def find(cls) -> "Home":
        if not (folder := os.environ.get("DOXA_HOME")):
            from platformdirs import user_data_dir

            folder = user_data_dir("doxa")
        return cls(Path(folder).expanduser().resolve())

    @property
    def database(self) -> Path:
        return self.folder / "results.duckdb"

    @property
    def loss_note(self) -> Path:
        """What recovering a damaged log lost, until a user has been told. See `sql.damage`."""
        return Path(f"{self.database.resolve()}.lost")

    @property
    def lock(self) -> Path:
        return self.folder / "daemon.lock"

    @property
    def log(self) -> Path:
        return self.folder / "daemon.log"

    @property
    def socket(self) -> Path:
        path = self.folder / "daemon.sock"
        if len(os.fsencode(path)) <= MAX_SOCKET_PATH:
            return path
        name = hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
        return _private(Path(f"/tmp/doxa-{os.getuid()}")) / name

    def make(self) -> None:
        _private(self.folder)

    def has_daemon(self) -> bool:
        """By its lock, which it holds even while it has no socket."""
        try:
            with self.lock.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def appending(self, file: Path) -> BinaryIO:
        """One of its files, which only the user can read."""
        self.make()
        return open(file, "ab", opener=lambda path, flags: os.open(path, flags, 0o600))


def identity(path: Path) -> tuple[int, int] | None:
    """Tells a file from another that has taken its name. None if there is no such file."""
    try:
        found = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return found.st_dev, found.st_ino


def _private(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.lstat().st_uid != os.getuid():
            raise DoxaError(f"{folder} belongs to another user. Set DOXA_HOME to your own folder.")
        folder.chmod(0o700)
    except OSError as error:
        raise DoxaError(f"Doxa cannot keep its files in {folder}: {error.strerror}.") from None
    return folder
