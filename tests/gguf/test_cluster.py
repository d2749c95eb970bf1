"""A real Ray cluster of two nodes, on loopback."""

import asyncio
import importlib
import secrets
from tempfile import TemporaryDirectory

import psutil
import pytest

from doxa.adapters.gguf.adapter import GgufAdapter
from doxa.adapters.gguf.replicas import share_out
from doxa.adapters.models import GgufModel
from doxa.adapters.types import Image, Message, Request
from tests.gguf.oracle import completion, evaluated

PEOPLE = [
    completion(f"{person} " * 40 + question, " A", " B")
    for question in ("Why?", "How?", "Who?")
    for person in range(100, 121)
]


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Keeps Ray to loopback.
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
    utilities = importlib.import_module("ray.cluster_utils")
    # The dashboard asks cloud metadata addresses where it runs, even with reporting off.
    node = importlib.import_module("ray._private.node").Node
    monkeypatch.setattr(node, "start_api_server", lambda *_, **__: None)
    with TemporaryDirectory() as folder:  # A short path, for Ray's sockets.
        monkeypatch.setenv("RAY_TMPDIR", folder)
        cluster = utilities.Cluster()
        quick = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0}
        cluster.add_node(no_monitor=True, _system_config=quick)
        cluster.add_node()
        yield cluster
        cluster.shutdown()


def replicas_on(node):
    (raylet,) = node.all_processes["raylet"]
    children = psutil.Process(raylet.process.pid).children(recursive=True)
    return [child for child in children if "ray::Replica" in " ".join(child.cmdline())]


@pytest.mark.extra("ray")
async def test_killing_a_node_in_mid_batch_loses_nothing(cluster, toy_path, load):
    expected = load(toy_path)(PEOPLE)
    adapter = GgufAdapter(GgufModel(gguf=str(toy_path), ray=cluster.address, replicas=2))
    (node,) = cluster.worker_nodes
    try:
        whole = await adapter.answer(PEOPLE)
        assert len(replicas_on(cluster.head_node)) == 1
        (doomed,) = replicas_on(node)
        doomed.suspend()
        asking = asyncio.create_task(adapter.answer(PEOPLE))
        assert not (await asyncio.wait([asking], timeout=1))[0]
        doomed.kill()
        cluster.remove_node(node, allow_graceful=False)
        rounds = [whole, await asking, await adapter.answer(PEOPLE)]
    finally:
        await adapter.close()
    assert evaluated(whole) < 1.01 * evaluated(expected)
    for replies in rounds:
        for reply, alone in zip(replies, expected, strict=True):
            assert reply.probabilities == pytest.approx(alone.probabilities, rel=0.02)


def test_a_person_stays_with_one_replica():
    shares = share_out(dict(enumerate(PEOPLE)), 2)
    assert sorted(map(len, shares)) == [30, 33]
    assert not {i % 21 for i in shares[0]} & {i % 21 for i in shares[1]}


def test_an_image_returns_to_its_replica_whatever_comes_with_it():
    requests = {i: Request((Message("user", "?", Image("", f"{i:x}")),)) for i in range(9)}
    shares = share_out(requests, 3)
    assert [len(share) for share in shares] == [3, 3, 3]
    assert share_out({7: requests[7]}, 3) == [[7] if 7 in share else [] for share in shares]


def test_replicas_need_a_cluster():
    with pytest.raises(ValueError, match="Ray cluster"):
        GgufModel(gguf="model.gguf", replicas=2)
