"""llama.cpp's own server on loopback, for tests and benchmarks."""

import socket
import subprocess
import time
from contextlib import contextmanager

import httpx


@contextmanager
def running(program, model, flags):
    """Gives its address once it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "--model", model, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "--log-disable", *flags.split()]) as process:
        try:
            while not _is_ready(url := f"http://127.0.0.1:{port}"):
                assert process.poll() is None, "llama-server ended"
                time.sleep(0.1)
            yield url
        finally:
            process.kill()


def _is_ready(url):
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False
