"""llama.cpp's own server on loopback, for tests and benchmarks."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx


@contextmanager
def running(program, model, flags):
    """Gives its address once it is ready."""
    port = free_port()
    command = [program, "--model", model, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "--log-disable", *flags.split()]) as process:
        try:
            wait_until_ready(f"http://127.0.0.1:{port}/health", process)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until_ready(url, process):
    while True:
        with suppress(httpx.TransportError):
            if httpx.get(url, trust_env=False).is_success:
                return
        assert process.poll() is None, "the server ended"
        time.sleep(0.1)
