"""Room on the disk that is held for the day when it is full."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

MB = 2**20
FOR_REPLIES = 4 * MB
"""Never lent. Packed, the replies in flight when sending stops take a small part of it."""
FOR_WORK = 20 * MB
"""For a checkpoint, beyond the room for the copy of the database that a deletion makes."""
LENGTH_BYTES = 8


class Reserve:
    """One file. Rows that the database cannot take are written over its start, which needs no new
    room, and the rest is lent to the database by making the file shorter.

    It is for one thread at a time.
    """

    def __init__(self, database: Path) -> None:
        self._database = database.resolve()
        self.path = Path(f"{self._database}.reserve")
        self.lent = 0
        """Bytes."""
        self._end = 0
        # Held open, so that the rows follow a home that is moved.
        self._folder = os.open(self.path.parent, os.O_RDONLY)

    def __del__(self) -> None:
        with suppress(AttributeError):  # The folder could not be opened.
            os.close(self._folder)

    def fill(self) -> None:
        """Takes back what was lent. Beyond that, it leaves as much room free as it holds."""
        lent, self.lent = self.lent, 0
        with suppress(OSError), self._opened() as file:
            size, disk = os.fstat(file).st_size, os.fstatvfs(file)
            free = disk.f_bavail * disk.f_frsize
            fair = max(size + min(lent, free), (size + free) // 2)
            goal = min(FOR_REPLIES + FOR_WORK + self._database_bytes(), fair) // MB * MB
            if goal > size:
                _extend(file, size, goal)
            elif goal + FOR_WORK < size:
                os.ftruncate(file, max(goal, self._end))

    def lend(self) -> bool:
        """False if there is nothing more to lend."""
        with suppress(OSError), self._opened() as file:
            spare = os.fstat(file).st_size - max(FOR_REPLIES, self._end)
            if spare > 0:
                os.ftruncate(file, max(FOR_REPLIES, self._end))
                self.lent += spare
                return True
        return False

    def keep(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Adds rows to those kept. Raises `OSError` if even this cannot be written."""
        packed = zlib.compress(json.dumps(rows, default=list).encode())
        frame = len(packed).to_bytes(LENGTH_BYTES) + packed
        with self._opened() as file:
            if os.pwrite(file, frame, self._end) < len(frame):
                raise OSError("The reserve is full.")
            os.fsync(file)
        self._end += len(frame)

    def kept(self) -> list[dict[str, Any]]:
        """What an earlier daemon left here, up to a write that it did not finish."""
        rows: list[dict[str, Any]] = []
        with suppress(FileNotFoundError, zlib.error), self.path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            while 0 < (length := int.from_bytes(file.read(LENGTH_BYTES))) <= size:
                rows += json.loads(zlib.decompress(file.read(length)))
                self._end = file.tell()
        return rows

    def clear(self) -> None:
        """Overwrites the rows, and any that were half written, so that none outlasts its run."""
        with suppress(OSError), self._opened() as file:
            length = min(os.fstat(file).st_size, max(FOR_REPLIES, self._end))
            os.pwrite(file, bytes(length), 0)
            self._end = 0

    def _database_bytes(self) -> int:
        size = self._database.stat().st_size
        with suppress(FileNotFoundError):
            size += Path(f"{self._database}.wal").stat().st_size
        return size

    @contextmanager
    def _opened(self) -> Iterator[int]:
        """Never for long, since a user who deletes the file must get its room."""
        file = os.open(self.path.name, os.O_RDWR | os.O_CREAT, 0o600, dir_fd=self._folder)
        try:
            yield file
        finally:
            os.close(file)


def _extend(file: int, size: int, goal: int) -> None:
    """With real blocks: a file that is only made longer takes no room."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file, size, goal - size)
    else:  # macOS
        for place in range(size, goal, MB):
            os.pwrite(file, bytes(MB), place)
