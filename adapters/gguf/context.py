"""A llama.cpp context: one cache of evaluated tokens, shared by numbered sequences."""

import ctypes
from collections.abc import Collection, Sequence
from typing import NamedTuple

import llama_cpp as llama
import numpy as np
from numpy.typing import NDArray

from doxa.adapters.gguf.model import Model, failure

BATCH_TOKENS = 256
IMAGE_BATCH_TOKENS = 2048
SEQUENCES = 256
RECURRENT_SEQUENCES = 16
"""Few, because a recurrent model sets a whole state aside for each."""

Logits = NDArray[np.float32]
State = NDArray[np.uint8]
"""A copy of one sequence's cells."""


class Row(NamedTuple):
    token: int
    position: int
    sequences: Collection[int]
    output: bool


class Context:
    def __init__(self, model: Model, cells: int, images: bool = False) -> None:
        self.cells = cells
        self.sequences = RECURRENT_SEQUENCES if model.recurrent else SEQUENCES
        params = llama.llama_context_default_params()
        params.n_ctx = cells
        # Some models attend to a whole image at once, so it must fit in one batch.
        params.n_batch = params.n_ubatch = IMAGE_BATCH_TOKENS if images else BATCH_TOKENS
        params.n_seq_max = self.sequences
        params.n_outputs_max = max(BATCH_TOKENS, self.sequences)
        params.n_threads = params.n_threads_batch = model.threads
        params.kv_unified = params.swa_full = params.no_perf = True
        if not (handle := llama.llama_init_from_model(model.handle, params)):
            raise failure(f"{model.name} could not get memory for {cells:,} tokens")
        self.handle = handle
        if not (memory := llama.llama_get_memory(handle)):
            raise failure(f"{model.name} is not a model that continues text")
        self._memory = memory
        self._batch = llama.llama_batch_init(BATCH_TOKENS, 0, self.sequences)
        self._vocabulary_size = llama.llama_vocab_n_tokens(model.vocabulary)
        self.divisible = not model.recurrent and self._can_forget()
        """Whether the cache holds tokens one by one, rather than a state that sums them up."""

    def decode(self, rows: Sequence[Row]) -> None:
        batch = self._batch
        batch.n_tokens = len(rows)
        for i, (token, position, sequences, output) in enumerate(rows):
            batch.token[i], batch.pos[i], batch.logits[i] = token, position, output
            batch.n_seq_id[i] = len(sequences)
            ids = batch.seq_id[i]
            for j, sequence in enumerate(sequences):
                ids[j] = sequence
        if status := llama.llama_decode(self.handle, batch):
            raise failure(f"The model could not evaluate a batch (status {status})")

    def logits(self, row: int) -> Logits:
        """A view that holds until the next `decode`."""
        start = llama.llama_get_logits_ith(self.handle, row)
        return np.ctypeslib.as_array(start, (self._vocabulary_size,))

    def can_cut(self, sequence: int) -> bool:
        """Whether any start of it can be copied. A sliding window may have let the start go."""
        return self.divisible and llama.llama_memory_seq_pos_min(self._memory, sequence) == 0

    def copy(self, source: int, target: int, end: int) -> None:
        """Share the positions before `end`."""
        llama.llama_memory_seq_cp(self._memory, source, target, -1, end if self.divisible else -1)

    def save(self, sequence: int) -> State:
        state = np.empty(llama.llama_state_seq_get_size(self.handle, sequence), np.uint8)
        if not llama.llama_state_seq_get_data(self.handle, _bytes(state), len(state), sequence):
            raise failure("The model's cache could not be copied")
        return state

    def restore(self, state: State, sequence: int, start: int, end: int) -> None:
        """Make the sequence these positions of it. For a moment, it needs room for all."""
        if not llama.llama_state_seq_set_data(self.handle, _bytes(state), len(state), sequence):
            raise failure("The model's cache could not be restored")
        llama.llama_memory_seq_rm(self._memory, sequence, end, -1)
        llama.llama_memory_seq_rm(self._memory, sequence, 0, start)

    def drop(self, sequence: int) -> None:
        llama.llama_memory_seq_rm(self._memory, sequence, -1, -1)

    def close(self) -> None:
        llama.llama_batch_free(self._batch)
        llama.llama_free(self.handle)

    def _can_forget(self) -> bool:
        self.decode([Row(0, position, [0], False) for position in range(2)])
        forgot = llama.llama_memory_seq_rm(self._memory, 0, 1, -1)
        llama.llama_memory_clear(self._memory, False)
        return bool(forgot)


def _bytes(state: State) -> "ctypes.Array[ctypes.c_uint8]":
    return (ctypes.c_uint8 * len(state)).from_buffer(state.data)
