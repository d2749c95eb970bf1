"""No few people can be had by adding and subtracting the groups that are shown."""

from itertools import combinations, product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from doxa.report.privacy.subtraction import MIN_PEOPLE, showable


def isolated(groups, sizes=None):
    """By trying every few people: those without whom the groups' sums say less."""
    sizes = np.ones(groups.shape[1], int) if sizes is None else sizes
    kinds, kind = np.unique(groups.T, axis=0, return_inverse=True)
    people = np.bincount(kind, sizes)
    rank = np.linalg.matrix_rank(kinds) if kinds.size else 0
    for number in range(1, MIN_PEOPLE):
        for few in combinations(np.flatnonzero(people < MIN_PEOPLE), number):
            if people[list(few)].sum() < MIN_PEOPLE:
                rest = np.delete(kinds, few, axis=0)
                if (np.linalg.matrix_rank(rest) if rest.size else 0) < rank:
                    return np.flatnonzero(np.isin(kind, few))
    return None


def shown(*groups):
    return showable(np.array(groups), np.ones(len(groups[0]), int)).tolist()


@st.composite
def surveys(draw):
    """Everyone, two variables with missing values, their crossing, and any other groups."""
    counts = draw(st.lists(st.sampled_from([0, 0, 1, 1, 2, 3, 5, 9]), min_size=12, max_size=12))
    a, b = np.repeat([*product(range(4), range(3)), (1, 1)], [*counts, 1], axis=0).T
    groups = [a >= 0, *(a == x for x in (1, 2, 3)), *(b == y for y in (1, 2))]
    groups += [(a == x) & (b == y) for x in (1, 2, 3) for y in (1, 2)]
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    for _ in range(draw(st.integers(0, 3))):
        groups.append(groups[rng.integers(6)] ^ (rng.random(len(a)) < 0.08))
    sizes = rng.choice([1, 1, 1, 2, 7], len(a)) if draw(st.booleans()) else np.ones(len(a), int)
    return np.array(draw(st.permutations(groups))), sizes


@settings(max_examples=150)
@given(surveys())
def test_nobody_is_isolated_and_nothing_is_hidden_in_vain(survey):
    groups, sizes = survey
    safe = showable(groups, sizes)
    assert isolated(groups[safe], sizes) is None
    for hidden in np.flatnonzero(~safe):
        earlier = groups[:hidden][safe[:hidden]]
        assert isolated(np.vstack([earlier, groups[hidden]]), sizes) is not None


def test_one_other_person_costs_one_more_subgroup():
    sex = np.repeat([0, 1, 2], [40, 40, 1])
    assert shown(sex >= 0, sex == 0, sex == 1, sex == 2) == [True, True, False, False]


def test_small_subgroups_can_hide_each_other():
    sex = np.repeat([0, 1, 2, 3], [40, 40, 3, 2])
    assert shown(sex >= 0, *(sex == n for n in range(4))) == [True, True, True, False, False]


def test_groups_that_differ_both_ways_are_not_both_shown():
    person = np.arange(100)
    old, retired = person < 40, (person >= 2) & (person < 42)
    assert shown(person >= 0, old, retired) == [True, True, False]


def test_many_groupings_of_a_large_survey_are_all_shown():
    values = np.random.default_rng(0).integers(0, 5, (12, 3000))
    assert all(shown(values[0] >= 0, *(row == n for row in values for n in range(5))))
