"""Evaluate many branches in batches, and each prefix that they share only once.

The tree mirrors llama.cpp's cache. A node is an evaluated token, held by the sequences that pass
through it. A finished sequence stays, for later branches to start from, until its room is needed.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from doxa.adapters.gguf.branches import Branch, Patch, Reader, cells
from doxa.adapters.gguf.context import BATCH_TOKENS, Context, Row
from doxa.adapters.gguf.vocabulary import shared_length


@dataclass(slots=True, eq=False)
class Node:
    token: int
    end: int
    """The position of whatever follows."""
    cells: int
    children: dict[int, "Node"] = field(default_factory=dict)
    holders: set[int] = field(default_factory=set)


@dataclass(slots=True, eq=False)
class Cursor:
    """A branch that has a sequence."""

    branch: Branch
    sequence: int
    path: list[Node]
    """From the root to the last token fed."""
    promised: int
    """The cells set aside for the rest of it."""
    payer: Branch

    @property
    def hungry(self) -> bool:
        return len(self.path) <= len(self.branch.tokens)


class Tree:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._root = Node(0, 0, 0)
        self._paths: dict[int, list[Node]] = {}
        self._idle: dict[int, None] = {}
        """The finished sequences, from the least recently used."""
        self._free_cells = context.cells
        self._batch: dict[Node, list[Reader]] = {}

    def evaluate(self, branches: Sequence[Branch]) -> Iterator[None]:
        """Yields after each batch. A tree whose evaluation was left unfinished is spoilt."""
        waiting = deque(self._in_order(branches))
        running: deque[Cursor] = deque()
        unfed: Cursor | None = None
        while waiting or running or unfed:
            fed: list[Cursor] = []
            admitting = True
            while len(self._batch) < BATCH_TOKENS:
                cursor, unfed = unfed, None
                if not cursor and admitting and waiting:
                    if cursor := self._admit(*waiting[0]):
                        waiting.popleft()
                    admitting = cursor is not None
                if not cursor and not running:
                    break
                cursor = cursor or running.popleft()
                self._feed(cursor)
                if cursor.hungry:
                    unfed = cursor
                    break
                fed.append(cursor)
                # What follows a stem starts from its state, which is there only after this batch.
                admitting = admitting and cursor.payer is cursor.branch
            self._decode()
            for cursor in fed:
                if cursor.hungry:
                    running.append(cursor)
                else:
                    self._retire(cursor)
            yield

    def _in_order(self, branches: Sequence[Branch]) -> list[tuple[Branch, Branch]]:
        """Depth first, each with the branch that its tokens are counted for."""
        ordered = sorted(branches, key=lambda branch: branch.tokens)
        pairs = [(branch, branch) for branch in ordered]
        if self.context.divisible:
            return pairs
        # A recurrent state can be copied only whole, so each fork gets a stem that ends there.
        stems: dict[tuple[int, ...], Branch] = {}
        for a, b in pairwise(ordered):
            if length := min([shared_length(a.tokens, b.tokens), *a.readers, *b.readers]):
                stems.setdefault(tuple(a.tokens[:length]), a)
        forks = [(Branch(list(tokens)), payer) for tokens, payer in stems.items()]
        return sorted(forks + pairs, key=lambda pair: pair[0].tokens)

    def _admit(self, branch: Branch, payer: Branch) -> Cursor | None:
        """Start the branch from the cache, unless running branches need the room."""
        sequence = next(s for s in range(self.context.sequences) if s not in self._paths)
        path = self._start(sequence, branch.tokens[: min(branch.readers, default=None)])
        needed = cells(branch.tokens[len(path) - 1 :]) + branch.room
        # One sequence stays spare, so that the next branch can copy before anything is dropped.
        while needed > self._free_cells or len(self._paths) == self.context.sequences:
            if not self._idle:
                self._idle[sequence] = None
                if len(self._paths) == self.context.sequences:
                    self._drop(sequence)
                return None
            self._drop(next(iter(self._idle)))
        self._free_cells -= needed
        return Cursor(branch, sequence, path, needed, payer)

    def _start(self, sequence: int, tokens: Sequence[int]) -> list[Node]:
        """Give the sequence the longest start of these tokens that the cache can."""
        path = [self._root]
        for token in tokens:
            if not (node := path[-1].children.get(token)) or node in self._batch:
                break
            path.append(node)
        while len(path) > 1 and (source := self._source(path[-1])) is None:
            path.pop()
        if len(path) > 1:
            assert source is not None
            self.context.copy(source, sequence, path[-1].end)
            self._keep_stems(path)
        for node in path[1:]:
            node.holders.add(sequence)
        self._paths[sequence] = path
        return path

    def _source(self, node: Node) -> int | None:
        usable = (s for s in node.holders if self._paths[s][-1] is node or self.context.can_cut(s))
        return next(usable, None)

    def _keep_stems(self, path: list[Node]) -> None:
        if not self.context.divisible:
            nodes = set(path)
            for sequence in [s for s in self._idle if self._paths[s][-1] in nodes]:
                self._idle[sequence] = self._idle.pop(sequence)

    def _feed(self, cursor: Cursor) -> None:
        """Put the branch's next tokens in the batch, as far as they can go."""
        branch, path = cursor.branch, cursor.path
        for index in range(len(path) - 1, len(branch.tokens)):
            token = branch.tokens[index]
            node = path[-1].children.get(token)
            if not (node and node in self._batch and self.context.divisible):
                if not (node := self._grow(cursor, token)):
                    return
                if index not in branch.sampled:
                    cursor.payer.evaluated += node.cells
            else:
                self._free_cells += node.cells
            cursor.promised -= node.cells
            node.holders.add(cursor.sequence)
            path.append(node)
            if reader := branch.readers.pop(index, None):
                self._batch[node].append(reader)

    def _grow(self, cursor: Cursor, token: int) -> Node | None:
        """A new node, or none if it must wait for the next batch."""
        parent = cursor.path[-1]
        if isinstance(token, Patch):
            if parent in self._batch:
                return None
            token.decode(self.context, cursor.sequence, parent.end)
            node = Node(int(token), parent.end + token.positions, token.cells)
        elif len(self._batch) < BATCH_TOKENS:
            node = Node(token, parent.end + 1, 1)
            self._batch[node] = []
        else:
            return None
        parent.children[node.token] = node
        return node

    def _decode(self) -> None:
        batch, self._batch = list(self._batch.items()), {}
        if not self.context.divisible:
            # llama.cpp runs recurrent sequences side by side only if their numbers ascend.
            batch.sort(key=lambda entry: min(entry[0].holders))
        if batch:
            self.context.decode(
                [Row(node.token, node.end - 1, node.holders, bool(r)) for node, r in batch]
            )
        for row, (_, readers) in enumerate(batch):
            for reader in readers:
                reader(self.context.logits(row))

    def _retire(self, cursor: Cursor) -> None:
        self._free_cells += cursor.promised
        self._idle[cursor.sequence] = None

    def _drop(self, sequence: int) -> None:
        self._idle.pop(sequence, None)
        self.context.drop(sequence)
        for parent, node in pairwise(self._paths.pop(sequence)):
            node.holders.remove(sequence)
            if not node.holders:
                self._free_cells += node.cells
                if parent.children.get(node.token) is node:
                    del parent.children[node.token]
