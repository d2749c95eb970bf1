"""Evaluate many branches in batches, and each prefix that they share only once.

The tree mirrors llama.cpp's cache. A node is an evaluated token, held by the sequences that pass
through it. A finished sequence stays, for later branches to start from, until its room is needed.
Those that were only scored soon go, and some are then kept on a shelf.
"""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from doxa.adapters.gguf.branches import Branch, Patch, Reader, cells
from doxa.adapters.gguf.context import BATCH_TOKENS, Context, Row
from doxa.adapters.gguf.shelf import Shelf
from doxa.adapters.gguf.vocabulary import shared_length

USUAL_REPLY_TOKENS = 128
KEPT_SCORED = 4
"""Every token pays a little for each cell in the cache, and in depth-first order only the last
few prompts that were scored share anything with the next."""
FEWEST_RESTORED = 3
"""Taking a prompt off the shelf costs about as much as evaluating a token or two."""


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

    def next_tokens(self, count: int) -> list[int]:
        start = len(self.path) - 1
        return self.branch.tokens[start : start + count]


class Tree:
    def __init__(self, context: Context, shelf_cells: int = 0) -> None:
        self.context = context
        self._shelf = Shelf(shelf_cells)
        self._root = Node(0, 0, 0)
        self._paths: dict[int, list[Node]] = {}
        self._idle: dict[int, None] = {}
        """The finished sequences, from the least recently used."""
        self._scored: dict[int, None] = {}
        """Those of them that wrote nothing, and that no later request will go on from."""
        self._free_cells = context.cells
        self._batch: dict[Node, list[Reader]] = {}
        self._followers: dict[int, Cursor] = {}
        """Sequences that sit this batch out, and then copy another's result."""
        self._waiting: deque[tuple[Branch, Branch]] = deque()
        self._running: deque[Cursor] = deque()
        self._unfed: Cursor | None = None
        """The cursor that the last batch had no room to finish."""

    def evaluate(self, branches: Sequence[Branch]) -> Iterator[None]:
        """Yields after each batch. A tree whose evaluation was left unfinished is spoilt."""
        self._waiting.extend(self._in_order(branches))
        while self._waiting or self._running or self._unfed:
            # Prompts go first, so that as many replies as possible are written side by side.
            fed = self._feed_prompts()
            if not fed and not self._unfed:
                fed = self._feed_replies()
            self._decode()
            for cursor in fed:
                if cursor.hunger:
                    self._running.append(cursor)
                else:
                    self._retire(cursor)
            self._close_up()
            yield

    def _feed_prompts(self) -> list[Cursor]:
        """Fill the batch with prompts. Returns the cursors whose every token is in."""
        fed = []
        cursor, self._unfed = self._unfed, None
        while cursor or (self._waiting and (cursor := self._admit())):
            self._feed_prompt(cursor)
            if cursor.hunger:
                self._unfed = cursor
                break
            fed.append(cursor)
            # What follows a stem starts from its state, which is there only after this batch.
            if len(self._batch) == BATCH_TOKENS or cursor.payer is not cursor.branch:
                break
            cursor = None
        return fed

    def _feed_replies(self) -> list[Cursor]:
        """Fill the batch with equally many tokens from each of the running cursors that have them.

        Only then does llama.cpp let each attend to its own cells, and not scan everyone's.
        """
        hungers = sorted((min(c.hunger, BATCH_TOKENS) for c in self._running), reverse=True)
        _, run = max((count * hunger, hunger) for count, hunger in enumerate(hungers, 1))
        fed: list[Cursor] = []
        leaders: dict[Hashable, Cursor] = {}
        for _ in hungers:
            cursor = self._running.popleft()
            if cursor.hunger < run or len(self._batch) + run > BATCH_TOKENS:
                self._running.append(cursor)
            elif self._promise(cursor, run):
                self._feed_run(cursor, run, leaders)
                fed.append(cursor)
            else:
                self._retire(cursor)
                self._waiting.appendleft((cursor.branch, cursor.payer))
        return fed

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
        """Give the sequence the longest start of these tokens that the cache or the shelf can."""
        known = self._nodes_of(tokens)
        path = [node for node in known if node not in self._batch]
        while len(path) > 1 and (source := self._source(path[-1])) is None:
            path.pop()
        restored = self._restore(sequence, tokens, len(path) - 1, len(known) - 1)
        if len(path) > 1:
            assert source is not None
            self.context.copy(source, sequence, path[-1].end)
            self._keep_stems(path)
        for token in restored:
            path.append(Node(token, path[-1].end + 1, 1))
            path[-2].children[token] = path[-1]
        for node in path[1:]:
            node.holders.add(sequence)
        self._paths[sequence] = path
        return path

    def _nodes_of(self, tokens: Sequence[int]) -> list[Node]:
        """From the root, as far as the tree has these tokens. The last may be in the batch."""
        nodes = [self._root]
        for token in tokens:
            if not (node := nodes[-1].children.get(token)):
                break
            nodes.append(node)
        return nodes

    def _restore(
        self, sequence: int, tokens: Sequence[int], start: int, known: int
    ) -> Sequence[int]:
        """The tokens after `start` that it takes off the shelf, if that has more than are known."""
        match = self._shelf.nearest(tokens)
        if not match or match.shared < known + FEWEST_RESTORED or match.cells > self._free_cells:
            return ()
        self.context.restore(match.state, sequence, start, match.shared)
        self._free_cells -= match.shared - start
        return tokens[start : match.shared]

    def _source(self, node: Node) -> int | None:
        usable = (s for s in node.holders if self._paths[s][-1] is node or self.context.can_cut(s))
        return next(usable, None)

    def _keep_stems(self, path: list[Node]) -> None:
        if not self.context.divisible:
            nodes = set(path)
            for sequence in [s for s in self._idle if self._paths[s][-1] in nodes]:
                self._idle[sequence] = self._idle.pop(sequence)

    def _feed_prompt(self, cursor: Cursor) -> None:
        """Put the branch's next tokens in the batch, as far as they can go."""
        for token in cursor.next_tokens(cursor.hunger):
            node = cursor.path[-1].children.get(token)
            if not (node in self._batch and self.context.divisible):
                node = self._grow(cursor, token)
            if node is None:
                return
            self._advance(cursor, node)

    def _feed_run(self, cursor: Cursor, run: int, leaders: dict[Hashable, Cursor]) -> None:
        """Replies that are still word for word the same are evaluated as one."""
        tokens = cursor.next_tokens(run)
        leader = leaders.setdefault((cursor.path[-1], *tokens), cursor)
        if leader is not cursor:
            self._followers[cursor.sequence] = leader
        for index, token in enumerate(tokens):
            node = self._grow(cursor, token) if leader is cursor else leader.path[index - run]
            assert node is not None
            self._advance(cursor, node)

    def _advance(self, cursor: Cursor, node: Node) -> None:
        index = len(cursor.path) - 1
        if node.holders:
            self._free_cells += node.cells
        elif index not in cursor.branch.sampled:
            cursor.payer.evaluated += node.cells
        cursor.promised -= node.cells
        node.holders.add(cursor.sequence)
        cursor.path.append(node)
        if reader := cursor.branch.readers.pop(index, None):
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
        followers, self._followers = self._followers, {}
        absent = set(followers)
        if not self.context.divisible:
            # llama.cpp runs recurrent sequences side by side only if their numbers ascend.
            batch.sort(key=lambda entry: min(entry[0].holders - absent))
        if batch:
            self.context.decode(
                [Row(n.token, n.end - 1, n.holders - absent, bool(readers)) for n, readers in batch]
            )
        for sequence, leader in followers.items():
            self.context.copy(leader.sequence, sequence, leader.path[-1].end)
        for row, (_, readers) in enumerate(batch):
            for reader in readers:
                reader(self.context.logits(row))

    def _retire(self, cursor: Cursor) -> None:
        self._free_cells += cursor.promised
        self._idle[cursor.sequence] = None
        if self.context.divisible and not (cursor.branch.room or cursor.hunger):
            self._scored[cursor.sequence] = None
            self._shelf.offer(cursor.branch.tokens, partial(self.context.save, cursor.sequence))
            if len(self._scored) > KEPT_SCORED:
                self._drop(next(iter(self._scored)))

    def _close_up(self) -> None:
        """Between batches of scoring, keep the latest prompt alone, in the cache's first cells.

        Attention skips blocks of cells that a token cannot see, and a prompt that lies scattered
        among the next batch's cells leaves few such blocks.
        """
        sequences = [*self._scored, *([self._unfed.sequence] if self._unfed else [])]
        if not sequences or len(sequences) < len(self._paths):
            return
        *earlier, latest = sequences
        path = self._paths[latest]
        if self._shelf.takes([node.token for node in path[1:]]):
            for sequence in earlier:
                self._drop(sequence)
            self.context.restore(self.context.save(latest), latest, 0, path[-1].end)

    def _drop(self, sequence: int) -> None:
        self._idle.pop(sequence, None)
        self._scored.pop(sequence, None)
        self.context.drop(sequence)
        for parent, node in pairwise(self._paths.pop(sequence)):
            node.holders.remove(sequence)
            if not node.holders:
                self._free_cells += node.cells
                if parent.children.get(node.token) is node:
                    del parent.children[node.token]
