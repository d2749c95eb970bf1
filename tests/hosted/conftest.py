import os
import shutil

import pytest

from doxa.adapters.gguf.demo_model import demo_model
from tests.hosted.llama_server import running
from tests.hosted.server import Server


@pytest.fixture
def server():
    with Server(validate=True) as started:
        yield started


@pytest.fixture(scope="module")
def llama_server():
    if not (program := os.environ.get("DOXA_LLAMA_SERVER") or shutil.which("llama-server")):
        pytest.skip("put llama-server on the PATH, or name it in DOXA_LLAMA_SERVER")
    with running(program, demo_model(), "--ctx-size 512 --parallel 1 --threads 1") as url:
        yield f"{url}/v1"
