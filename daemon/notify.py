"""systemd's notify protocol, as sd_notify(3) gives it."""

import asyncio
import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        channel.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)


async def feed_watchdog() -> None:
    """From the event loop, so that a daemon that has stopped answering is restarted."""
    microseconds = os.environ.get("WATCHDOG_USEC")
    if microseconds and os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid()):
        while True:
            notify("WATCHDOG=1")
            await asyncio.sleep(int(microseconds) / 3e6)
