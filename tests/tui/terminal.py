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
        self.began = time.perf_counter()
        self.process = doxa.spawn("tui", *arguments, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def expect(self, text):
        """Read until `text` is drawn."""
        drawn, deadline = b"", time.monotonic() + PATIENCE
        while text.encode() not in ESCAPES.sub(b"", drawn):
            assert time.monotonic() < deadline, (text, ESCAPES.sub(b"", drawn).decode()[-3000:])
            drawn += self._read(0.1)

    def press(self, keys, text):
        """The seconds from the keys until `text` is drawn."""
        while self._read(0):
            pass
        began = time.perf_counter()
        os.write(self._ours, keys.encode())
        self.expect(text)
        return time.perf_counter() - began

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
