import asyncio
import os
import subprocess
import sys
from subprocess import PIPE
from typing import NamedTuple

import psutil
import pytest

from doxa.adapters.gguf.adapter import GgufAdapter
from doxa.adapters.models import GgufModel
from doxa.adapters.types import Reply, RequestError, SetupError
from doxa.worker.loop import COMMAND
from tests.gguf.oracle import completion

QUICK = [completion("x", " A")]
ENDLESS = [completion(f"{n} " * 1500, " A") for n in range(400)]


class Poison(NamedTuple):
    """Ends the process that receives it, as a crash in native code would."""

    def __reduce__(self):
        return os._exit, (3,)


EARLIER = set()
"""The children that other tests left to this process."""


@pytest.fixture(autouse=True)
def _pass_over_earlier_children():
    EARLIER.update(psutil.Process().children())


def workers(parent=None):
    children = (child for child in psutil.Process(parent).children() if child not in EARLIER)
    return [child for child in children if COMMAND[-1] in child.cmdline()]


@pytest.fixture
async def connect(toy_path):
    adapters = []

    def connect(path=toy_path, **keys):
        adapters.append(GgufAdapter(GgufModel(gguf=str(path), threads=1, **keys)))
        return adapters[-1]

    yield connect
    for adapter in adapters:
        await adapter.close()


async def test_adapters_share_a_worker_until_the_last_closes(connect):
    cold, warm = connect(temperature=0), connect()
    requests = [completion("Once", seed=seed, answer_tokens=4) for seed in range(3)]
    same, varied = await asyncio.gather(cold.answer(requests), warm.answer(requests))
    assert [len({reply.text for reply in replies}) for replies in (same, varied)] == [1, 3]
    await cold.close()
    assert len(workers()) == 1
    await warm.close()
    assert not workers()
    assert await warm.answer(requests) == varied


async def test_a_cancelled_call_leaves_the_worker_to_the_next(connect):
    adapter = connect()
    expected = await adapter.answer(QUICK)
    (worker,) = workers()
    for patience in (0, 0.001, 0.3):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(adapter.answer(ENDLESS), patience)
        (reply,) = await adapter.answer(QUICK)
        assert reply.probabilities == pytest.approx(expected[0].probabilities, rel=0.01)
    assert workers() == [worker]


async def test_a_killed_worker_restarts_and_loses_nothing(connect):
    adapter = connect()
    expected = await adapter.answer(QUICK)
    (worker,) = workers()
    worker.suspend()
    asyncio.get_running_loop().call_later(0.05, worker.kill)
    assert await adapter.answer(QUICK) == expected


async def test_a_prompt_that_crashes_the_worker_fails_alone(connect):
    good, bad = await connect().answer([*QUICK, QUICK[0]._replace(origin=Poison())])
    assert isinstance(good, Reply)
    assert isinstance(bad, RequestError)
    assert "crashed" in str(bad)


async def test_a_file_that_is_no_model(connect, toy_path, tmp_path):
    cut = tmp_path / "cut.gguf"
    with pytest.raises(SetupError, match="No such file"):
        await connect(cut).answer(QUICK)
    cut.write_bytes(toy_path.read_bytes()[:50_000])
    with pytest.raises(SetupError, match=r"cut.gguf cannot be loaded.*corrupted or incomplete"):
        await connect(cut).answer(QUICK)


def test_a_busy_worker_dies_with_its_parent(toy_path):
    script = f"""
import asyncio, sys
from doxa.adapters.gguf.adapter import GgufAdapter, GgufModel
from doxa.adapters.types import Message, Request
async def main():
    adapter = GgufAdapter(GgufModel(gguf={str(toy_path)!r}, threads=1))
    await adapter.answer([])
    asyncio.get_running_loop().call_later(0.2, print, "llama_cpp" in sys.modules)
    await adapter.answer([Request((Message("user", "x " * 50_000),))])
asyncio.run(main())
"""
    parent = subprocess.Popen([sys.executable, "-uc", script], stdout=PIPE, stderr=PIPE)
    imported = parent.stdout.readline()
    assert len(workers(parent.pid)) == 1
    parent.kill()
    # The worker inherits stderr, which therefore ends only when both are gone.
    assert parent.communicate(timeout=20)[1] == b""
    assert imported == b"False\n"
