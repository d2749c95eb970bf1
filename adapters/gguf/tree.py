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

USUAL_REPLY_TOKENS = 128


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
    payer: Branch
    sequence: int
    path: list[Node]
    """From the root to the last token fed."""
    promised: int = 0
    """The cells set aside for its next tokens."""

    @property
    def hunger(self) -> int:
        """How many of its tokens are not yet fed."""
        return len(self.branch.tokens) - len(self.path) + 1


class Tree:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._root = Node(0, 0, 0)
        self._paths: dict[int, list[Node]] = {}
        self._idle: dict[int, None] = {}
        """The finished sequences, from the least recently used."""
        self._free_cells = context.cells
        self._batch: dict[Node, list[Reader]] = {}
        self._waiting: deque[tuple[Branch, Branch]] = deque()
        self._running: deque[Cursor] = deque()
        self._unfed: Cursor | None = None
        """The cursor that the last batch had no room to finish."""

    def evaluate(self, branches: Sequence[Branch]) -> Iterator[None]:
        """Yields after each batch. A tree whose evaluation was left unfinished is spoilt."""
        self._waiting.extend(self._in_order(branches))
        while self._waiting or self._running or self._unfed:
            fed = self._fill_batch()
            self._decode()
            for cursor in fed:
                if cursor.hunger:
                    self._running.append(cursor)
                else:
                    self._retire(cursor)
            yield

    def _fill_batch(self) -> list[Cursor]:
        """Returns the cursors whose every token is in."""
        fed = []
        for cursor in self._candidates():
            self._feed(cursor)
            if cursor.hunger:
                self._unfed = cursor
                break
            fed.append(cursor)
            if len(self._batch) == BATCH_TOKENS:
                break
        return fed

    def _candidates(self) -> Iterator[Cursor]:
        """Prompts go first, so that as many replies as possible are then written side by side."""
        cursor, self._unfed = self._unfed, None
        while cursor or (self._waiting and (cursor := self._admit())):
            yield cursor
            if cursor.payer is not cursor.branch:
                break  # What follows a stem starts from its state, after this batch.
            cursor = None
        while self._running:
            cursor = self._running.popleft()
            if self._promise(cursor, cursor.hunger):
                yield cursor
            else:
                self._retire(cursor)
                self._waiting.appendleft((cursor.branch, cursor.payer))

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

    def _admit(self) -> Cursor | None:
        """Start the next branch from the cache, unless running branches need the room."""
        branch, payer = self._waiting[0]
        sequence = next(s for s in range(self.context.sequences) if s not in self._paths)
        path = self._start(sequence, branch.tokens[: min(branch.readers, default=None)])
        cursor = Cursor(branch, payer, sequence, path)
        # Most replies end far short of their cap. One that has outgrown the cache once gets all.
        room = branch.room if branch.sampled else min(branch.room, USUAL_REPLY_TOKENS)
        room = min(room, self.context.cells - cells(branch.tokens))
        if self._promise(cursor, cells(branch.tokens[len(path) - 1 :]) + room):
            self._waiting.popleft()
            return cursor
        self._retire(cursor)
        if self._out_of_sequences():
            self._drop(sequence)
        return None

    def _promise(self, cursor: Cursor, wanted: int) -> bool:
        """See that so many cells are set aside, at the cost of finished sequences."""
        more = max(wanted - cursor.promised, 0)
        while more > self._free_cells or self._out_of_sequences():
            if not self._idle:
                return False
            self._drop(next(iter(self._idle)))
        self._free_cells -= more
        cursor.promised += more
        return True

    def _out_of_sequences(self) -> bool:
        """One stays spare, so that the next branch can copy before anything is dropped."""
        return len(self._paths) == self.context.sequences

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
