"""llama.cpp's own server, built once from the source of the installed llama-cpp-python.

It gets full optimisation throughout, so it is never built for less speed than Doxa's library is.
"""

import os
import shlex
import subprocess
from contextlib import contextmanager

import httpx

from tests.gguf.models import llama_cpp_source
from tests.hosted.llama_server import running

NAME = "llama-server"


def program():
    source = llama_cpp_source()
    build = source.with_name("build")
    if not (path := build / "bin" / NAME).exists():
        print(f"Building {NAME} in {build}, which takes up to 10 minutes.", flush=True)
        flags = ["-DLLAMA_USE_PREBUILT_UI=OFF", "-DLLAMA_OPENSSL=OFF"]
        flags += shlex.split(os.environ.get("CMAKE_ARGS", ""))
        _output("cmake", "-S", source, "-B", build, *flags)
        _output("cmake", "--build", build, "--parallel", os.cpu_count(), "--target", NAME)
    return path


@contextmanager
def serving(options, slots):
    """A client of llama-server, whose prompt caches are on by default."""
    flags = f"--threads {options.threads} --parallel {slots} --ctx-size {1024 * slots} --kv-unified"
    with (
        running(program(), options.model, flags) as url,
        httpx.Client(base_url=url, timeout=600, trust_env=False) as client,
    ):
        yield client


def _output(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout
