"""Use Doxa as its users do, for tests and benchmarks."""

import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

from doxa.client.connection import Client
from doxa.client.home import Home

COMMAND = [sys.executable, "-P", "-m", "doxa.cli"]


class Doxa:
    """Runs commands in `folder`, with `folder/home` as the home."""

    def __init__(self, folder, env=None):
        self.folder = Path(folder)
        self.home = Home((self.folder / "home").resolve())
        self.client = Client(self.home)
        self.env = env or {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop()
        # Test folders are kept for a while, and hundreds of reserves would take gigabytes.
        Path(f"{self.home.database}.reserve").unlink(missing_ok=True)

    def __call__(self, *arguments, code=0, **options):
        """Run a command to its end. `code` is the exit status expected, or None for any."""
        done = subprocess.run(**self._process(arguments), capture_output=True, **options)
        assert code in (None, done.returncode), done.stdout + done.stderr + self._log()
        return done

    def spawn(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(**self._process(arguments), **pipes | options)

    def write(self, text, name="study.toml"):
        (path := self.folder / name).write_text(text)
        return path

    def sql(self, query):
        """Rows as dictionaries."""
        return self.client.sql(query).to_pylist()

    def value(self, query):
        return self.client.sql(query)[0][0].as_py()

    def wait(self, condition=lambda status: not status.active, run=None):
        """Follow a run (default: the latest) until `condition(status)` holds."""
        for (status,) in self.client.watch(self.client.status(run).run):
            if condition(status):
                return status
        raise AssertionError(f"The run ended first: {status}")

    def daemon_pid(self):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.home.socket))
            if sys.platform == "darwin":
                return connection.getsockopt(0, 2)  # LOCAL_PEERPID
            return struct.unpack(
                "3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            )[0]

    def _process(self, arguments):
        return {
            "args": [*COMMAND, *map(str, arguments)],
            "cwd": self.folder,
            "env": os.environ | {"DOXA_HOME": str(self.home.folder)} | self.env,
            "text": True,
        }

    def _log(self):
        return self.home.log.read_text() if self.home.log.exists() else ""
