"""The order in which a task asks."""

from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.planning.tables import waves
from doxa.studies.data.draws import draw, draws
from doxa.studies.data.survey import DRAWN_AS, UNIT, in_sample_order
from doxa.studies.design.task import MAX_CHUNK_TRIALS, ROW, WAVE
from tests.ratings import battery
from tests.studies.dialogues import trials


@pytest.fixture(params=["predict", "ratings"])
def task(request, make, tmp_path):
    if request.param == "predict":
        return make(rows=500, ask=["vote", "trust"]).task
    return battery.load(battery.write_study(tmp_path, "known = [0, 1]"))


def test_waves_follow_the_lots_and_are_sorted_within(task):
    wave_of = dict(waves(task).select("unit", "wave").iter_rows())
    by_lot = [wave_of[unit] for unit in in_sample_order(task.units, task.study.seed)[UNIT]]
    assert by_lot == sorted(by_lot)
    persona = task.study.design.persona
    asked = [(wave_of[t.unit[UNIT]], *(t.unit[name] for name in persona)) for t in trials(task)]
    assert asked == sorted(asked)
    assert waves(task)["trials"].sum() == len(asked)


@given(st.integers(), st.lists(st.text()))
def test_lots_drawn_together_are_those_drawn_alone(seed, names):
    assert draws(seed, "sample", names).tolist() == [draw(seed, "sample", name) for name in names]


def test_a_trials_number_owes_nothing_to_the_order(task):
    width, asked = len(task.slots), trials(task)
    assert [t.number for t in asked] == [
        t.unit[ROW] * width + task.slots.index(t[2:]) for t in asked
    ]


def test_each_wave_adds_a_quarter(make):
    ends = make(rows=2000).task.asked[WAVE].unique_counts().cum_sum().to_list()
    assert ends[:6] == [8, 16, 24, 32, 40, 50]
    assert all(b / a == pytest.approx(1.25, abs=0.02) for a, b in pairwise(ends[4:-1]))


def test_a_unit_keeps_its_wave_in_a_larger_sample_and_under_another_id(make):
    small, large = make(rows=300, data={"sample": 70}), make(rows=300)
    rows = large.inputs["rows"].with_columns(pl.col(UNIT).alias(DRAWN_AS), pl.col(UNIT) + "!")
    renamed = type(large)(large.prepared, large.inputs | {"rows": rows})
    first, second, third = (set(b.task.asked[ROW, WAVE].rows()) for b in (small, large, renamed))
    assert first < second == third


def test_a_unit_with_very_many_trials_is_begun_a_part_at_a_time(make):
    arms = "".join(f"[arms.{name}]\n" for name in "abc")
    task = make(arms, rows=3, ask=["vote", "trust"], repeats=1000).task
    chunks = list(task.chunks())
    assert max(map(len, chunks)) == MAX_CHUNK_TRIALS
    assert len({trial.number for chunk in chunks for trial in chunk}) == 18_000
    assert [(t.condition.arm, t.question) for t in task.specimens()] == [
        (arm, question) for arm in "abc" for question in ("vote", "trust")
    ]
