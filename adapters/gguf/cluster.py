"""The engine as actors on a Ray cluster.

The worker process is Ray's driver. Ray ends a driver that loses its cluster, which must not happen
to the daemon, and it ends the actors when their driver goes.
"""

import logging
import math
import os
import platform
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from doxa.adapters.gguf.engine import Engine
from doxa.adapters.gguf.model_files import digest
from doxa.adapters.gguf.replicas import share_out
from doxa.adapters.models import GgufModel, SampledModel
from doxa.adapters.types import Replies, Reply, Request, RequestError, SetupError
from doxa.worker.loop import checkpoint

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
try:
    import ray
    from ray.exceptions import RayError
except ImportError:
    raise SetupError(
        "`ray` needs Doxa's ray extra. In Doxa's folder, run `make install EXTRAS=ray`."
    ) from None

ROUNDS = 3
GATHER_SECONDS, PATIENCE_SECONDS, POLL_SECONDS = 20, 300, 0.1


class Replica:
    def __init__(self, settings: GgufModel, digests: dict[str, str]) -> None:
        self._settings, self._digests = settings, digests
        self._engine: Engine | None = None

    def answer(
        self, requests: Sequence[Request], sampling: SampledModel, caller: int, callers: set[int]
    ) -> Replies | SetupError:
        try:
            self._engine = self._engine or self._load()
            self._engine.keep_only(callers)
            return self._engine.answer(requests, sampling, caller)
        except SetupError as error:
            return error

    def _load(self) -> Engine:
        for path, expected in self._digests.items():
            if not Path(path).exists() or digest(Path(path)) != expected:
                raise SetupError(f"The Ray node {platform.node()} needs the same file at {path}.")
        return Engine(self._settings)


class Cluster:
    """Stands in for an `Engine`."""

    def __init__(self, settings: GgufModel) -> None:
        self._callers: set[int] = set()
        _connect(settings.ray)
        resources = _resources(settings)
        files = {path: digest(Path(path)) for path in (settings.gguf, settings.mmproj) if path}
        self._arguments = settings.model_copy(update={"threads": resources["num_cpus"]}), files
        self._actor: Any = ray.remote(Replica).options(scheduling_strategy="SPREAD", **resources)
        self._replicas: dict[Any, Any] = {}
        """Each actor, and the sign that Ray has found it a node."""
        for _ in range(settings.replicas):
            self._add_replica()
        signs = list(self._replicas.values())
        ray.wait(signs, num_returns=len(signs), timeout=GATHER_SECONDS)

    def keep_only(self, callers: Collection[int]) -> None:
        self._callers = set(callers)

    def answer(self, requests: Sequence[Request], sampling: SampledModel, caller: int) -> Replies:
        outcomes: dict[int, Reply | RequestError] = {}
        for _ in range(ROUNDS):
            left = {i: request for i, request in enumerate(requests) if i not in outcomes}
            outcomes |= self._round(left, sampling, caller)
            if len(outcomes) == len(requests):
                return [outcomes[i] for i in range(len(requests))]
        # The adapter looks for the prompt at fault, as after a crash on this machine.
        raise SystemExit("The Ray replicas keep crashing.")

    def _round(
        self, requests: dict[int, Request], sampling: SampledModel, caller: int
    ) -> dict[int, Reply | RequestError]:
        """The outcomes from the replicas that live through it. The others are replaced."""
        replicas = self._placed()
        sent = []
        for replica, share in zip(replicas, share_out(requests, len(replicas)), strict=True):
            if own := [requests[i] for i in share]:
                result = replica.answer.remote(own, sampling, caller, self._callers)
                sent.append((replica, share, result))
        outcomes: dict[int, Reply | RequestError] = {}
        for replica, share, result in sent:
            self._wait([result], math.inf)
            try:
                answered = ray.get(result)
            except RayError:
                ray.kill(replica)
                del self._replicas[replica]
                self._add_replica()
                continue
            if isinstance(answered, SetupError):
                raise answered
            outcomes.update(zip(share, answered, strict=True))
        return outcomes

    def _placed(self) -> list[Any]:
        signs = list(self._replicas.values())
        if not self._wait(signs, PATIENCE_SECONDS):
            raise SetupError("The Ray cluster has no room for a replica of this model.")
        ready, _ = ray.wait(signs, num_returns=len(signs), timeout=0)
        return [replica for replica, sign in self._replicas.items() if sign in ready]

    def _wait(self, results: list[Any], seconds: float) -> bool:
        """Whether any came in time."""
        deadline = time.monotonic() + seconds
        while not ray.wait(results, timeout=POLL_SECONDS)[0]:
            checkpoint()
            if time.monotonic() > deadline:
                return False
        return True

    def _add_replica(self) -> None:
        replica = self._actor.remote(*self._arguments)
        self._replicas[replica] = replica.__ray_ready__.remote()


def _connect(address: str | None) -> None:
    try:
        ray.init(
            address, log_to_driver=False, logging_level=logging.ERROR, ignore_reinit_error=True
        )
    except (ConnectionError, RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise SetupError(f"Cannot join the Ray cluster at {address}: {cause}") from None


def _resources(settings: GgufModel) -> dict[str, Any]:
    """A replica's even part of the smallest node that computes."""
    # Ray leaves this untyped, and mypy must pass with and without Ray installed.
    known: Callable[[], list[dict[str, Any]]] = ray.nodes
    nodes = [n["Resources"] for n in known() if n["Alive"] and n["Resources"].get("CPU")]
    with_gpus = [node for node in nodes if node.get("GPU") and settings.gpu_layers != 0]
    nodes = with_gpus or nodes or [{"CPU": 1}]
    neighbours = math.ceil(settings.replicas / len(nodes))
    gpus = min(node["GPU"] for node in with_gpus) / neighbours if with_gpus else 0
    return {
        "num_cpus": settings.threads or max(int(min(n["CPU"] for n in nodes)) // neighbours, 1),
        # Ray takes whole GPUs or a fraction of one.
        "num_gpus": int(gpus) or (gpus and 1 / math.ceil(1 / gpus)),
    }
