"""Which groups of people can all be shown, so that no subtraction leaves a few of them alone.

A share or a mean is a sum over a group. Whoever has the sums of several groups also has the sum
for every linear combination of them, such as everyone less the men less the women. So groups are
safe together if no vector in their span is confined to fewer than MIN_PEOPLE people (this is
query auditing: Chin and Özsoyoğlu, 1982). One rule then covers a grouping's last subgroup, people
in none of its subgroups, crossed subgroups against their margins, and groupings that nearly agree.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MIN_PEOPLE = 5
"""The least that statistical offices commonly publish a figure on."""
_ROUNDING = 1e-8
"""A squared length below this is 0. One person among a million still leaves 1e-6."""

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]


def showable(groups: Bools, sizes: NDArray[np.int64]) -> Bools:
    """For each group, whether it is safe beside the earlier ones that are.

    `groups` has a row for each group and a column for each unit, and `sizes` the people in each
    unit. Nothing is kept back in vain: any group that is refused would give a few people away.
    """
    if not groups.any():
        return np.ones(len(groups), np.bool_)
    by_kind, people = _kinds(groups, sizes)
    if (people >= MIN_PEOPLE).all():
        return np.ones(len(groups), np.bool_)
    shown = np.zeros(len(groups), np.bool_)
    span = _Span(np.empty((len(people), 0)), people)
    # Most groups are safe, so many are tried at once, and a batch that fails is halved.
    batches = [np.arange(len(groups))]
    while batches:
        batch = batches.pop()
        wider = span.with_groups(by_kind[:, batch])
        if wider is span or not wider.isolates_a_few():
            span, shown[batch] = wider, True
        elif len(batch) > 1:
            batches += reversed(np.array_split(batch, 2))
    return shown


def _kinds(groups: Bools, sizes: NDArray[np.int64]) -> tuple[Bools, Floats]:
    """Units that are in just the same groups are of one kind, as no figure tells them apart.

    Returns a row of memberships for each kind, and its number of people.
    """
    present = groups.any(axis=0)
    memberships = groups.T[present]
    packed = np.ascontiguousarray(np.packbits(memberships, axis=1))
    rows = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, kind = np.unique(rows, return_index=True, return_inverse=True)
    return memberships[first], np.bincount(kind, sizes[present]).astype(np.float64)


@dataclass(frozen=True)
class _Span:
    """All the sums that a reader can work out. A vector has an entry for each kind of unit."""

    basis: Floats
    """Its columns are orthonormal, with each kind weighted by its people."""
    people: Floats

    def with_groups(self, groups: Bools) -> "_Span":
        """The same span, if it holds these groups already."""
        weighted = groups * self.people[:, None]
        lengths = np.sqrt(np.maximum(weighted.sum(axis=0), 1))
        rest = (groups - self.basis @ (self.basis.T @ weighted)) / lengths
        squares, directions = np.linalg.eigh(rest.T @ (rest * self.people[:, None]))
        new = squares > _ROUNDING
        if not new.any():
            return self
        added = rest @ directions[:, new] / np.sqrt(squares[new])
        return _Span(np.hstack([self.basis, added]), self.people)

    def isolates_a_few(self) -> bool:
        """Whether it holds a vector that is 0 on all but fewer than MIN_PEOPLE people.

        The search starts from the kind on which that vector is largest. As projecting leaves the
        vector as it is, that kind's leverage times the greatest is at least 1 / few².
        """
        few = MIN_PEOPLE - 1
        small = self.people <= few
        leverage = (self.basis**2).sum(axis=1) * small
        suspects = np.flatnonzero(leverage * leverage.max() * few**2 >= 1 - _ROUNDING)
        return any(
            self._cancels(self._outside(kind, []), [kind], [])
            for kind in suspects[np.argsort(-leverage[suspects])]
        )

    def _cancels(self, rest: Floats, chosen: list[int], others: list[Floats]) -> bool:
        """Whether a few more people can cancel `rest`: the part of the first chosen kind that lies
        outside both the span and the `others`, which are the same parts of the later ones."""
        square = self.people @ rest**2
        if square < _ROUNDING:
            return True
        room = MIN_PEOPLE - 1 - self.people[chosen].sum()
        # No coefficient is larger than the first, so one of the people left does a fair share.
        able = (self.people <= room) & (np.abs(rest) * room >= square - _ROUNDING)
        able[chosen] = False
        for kind in np.flatnonzero(able).tolist():
            other = self._outside(kind, others)
            other_square = self.people @ other**2
            if other_square < _ROUNDING:
                return True
            other /= np.sqrt(other_square)
            less = rest - other * (self.people @ (rest * other))
            if self._cancels(less, [*chosen, kind], [*others, other]):
                return True
        return False

    def _outside(self, kind: int, others: list[Floats]) -> Floats:
        """The part of one kind that neither the span nor the orthonormal `others` account for."""
        inside: Floats = self.basis @ self.basis[kind] + sum(o * o[kind] for o in others)
        rest = -self.people[kind] * inside
        rest[kind] += 1
        return np.asarray(rest)
