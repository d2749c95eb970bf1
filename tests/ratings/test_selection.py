from random import Random

import numpy as np
import pytest

from doxa.studies.tasks.ratings.selection import Selection
from tests.ratings.battery import load, write_study

PERSONA = ["region", "sex", "age"]


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    return load(write_study(tmp_path_factory.mktemp("study"))).cells


def chosen(cells, rule, count, seed=0, target=0):
    """Cell 0 is east, female and 20."""
    return Selection(cells, rule, PERSONA).examples(target, count, Random(seed))


@pytest.mark.parametrize("rule", ["random", "uniform", "stratified", "similar", "mmr"])
def test_examples_are_distinct_nested_and_never_the_target(cells, rule):
    everyone = chosen(cells, rule, 17, target=5)
    assert sorted(everyone) == [cell for cell in range(18) if cell != 5]
    assert chosen(cells, rule, 4, target=5) == everyone[:4]


@pytest.mark.parametrize("rule", ["random", "uniform"])
def test_random_follows_respondents_and_uniform_follows_cells(cells, rule):
    drawn = np.bincount([chosen(cells, rule, 1, seed)[0] for seed in range(4000)])[1:]
    expected = cells.sizes[1:] if rule == "random" else np.ones(17)
    assert drawn / 4000 == pytest.approx(expected / expected.sum(), abs=0.015)


def test_similar_takes_the_nearest_cell_first(cells):
    assert cells.frame["_unit"][chosen(cells, "similar", 1)[0]] == "east | female | 40"


def test_stratified_gives_every_value_its_turn(cells):
    for seed in range(10):
        examples = cells.frame[chosen(cells, "stratified", 3, seed)]
        assert examples["region"].n_unique() + examples["age"].n_unique() >= 5
        assert examples["sex"].n_unique() == 2


def test_mmr_lies_between_the_most_similar_and_the_most_varied(cells):
    def differences(rule):
        to_target, among = [], []
        for seed in range(30):
            values = cells.frame[[0, *chosen(cells, rule, 4, seed)]].select(PERSONA).to_numpy()
            to_target.append((values[1:] != values[0]).mean())
            among.append((values[1:, None] != values[1:]).mean())
        return np.mean(to_target), np.mean(among)

    similar, mmr, stratified = map(differences, ("similar", "mmr", "stratified"))
    assert similar[0] <= mmr[0] < stratified[0]
    assert similar[1] < mmr[1] < stratified[1]
