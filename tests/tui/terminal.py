"""`doxa tui` in a pseudo-terminal, for tests and benchmarks."""

import os
import pty
import re
import select
import termios
import time

ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")
PATIENCE = 60


class Terminal:
    def __init__(self, doxa, *arguments, size=(160, 50)):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, size[::-1])
        self._began, self._output = time.perf_counter(), b""
        self.process = doxa.spawn("tui", *arguments, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def expect(self, text):
        """Read until `text` has been drawn since the last keys. Gives the seconds since then."""
        while text.encode() not in (drawn := ESCAPES.sub(b"", self._output)):
            assert time.perf_counter() < self._began + PATIENCE, (
                text,
                drawn[-2000:].decode(errors="replace"),
            )
            self._output += self._read(0.1)
        return time.perf_counter() - self._began

    def press(self, keys, text):
        while self._read(0):
            pass
        self._began, self._output = time.perf_counter(), b""
        os.write(self._ours, keys.encode())
        return self.expect(text)

    def watch(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._read(left)

    def quit(self):
        os.write(self._ours, b"\x11")  # Ctrl+Q
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and time.monotonic() < deadline:
            self._read(0.05)
        return self.process.poll()

    def _read(self, timeout):
        try:
            return (
                os.read(self._ours, 1 << 16)
                if select.select([self._ours], [], [], timeout)[0]
                else b""
            )
        except OSError:  # it has ended
            return b""
