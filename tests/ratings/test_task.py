import json
from collections import Counter

import numpy as np
import polars as pl
import pytest

from doxa.errors import InputError
from tests.ratings.battery import ITEMS, answers, first_ask, load, people, trials, write_study

GRID = "known = [0, 1, 3]\nexamples = [0, 2, 4]\nrepeats = 2\n"
FULL_TABLE = 'Cats,1\nDogs,2\n"Owls, barn",3\nBats,4'


def prompts(task):
    return {
        (
            t.condition.arm,
            t.unit["_unit"],
            t.repeat,
            *map(t.condition.levels.get, ("known", "examples")),
        ): [message.content for message in first_ask(task, t).request.messages]
        for t in trials(task)
    }


@pytest.mark.parametrize("weighted", [False, True])
def test_a_cell_holds_the_means_of_its_complete_cases_and_counts_once(tmp_path, weighted):
    rows = people().with_columns(pl.when(pl.int_range(pl.len()) != 170).then("dogs"))
    data = 'weight = "w"' if weighted else ""
    task = load(write_study(tmp_path, "min_cell_size = 3", data, rows))
    own = rows.drop_nulls().filter(region="south", sex="male", age=60)
    cell = task.units.filter(_unit="south | male | 60").row(0, named=True)
    assert cell["cats"] == pytest.approx(
        np.average(own["cats"], weights=own["w"] if weighted else None)
    )
    assert (cell["_size"], cell["_weight"], len(task.units)) == (17, 1, 16)
    assert list(task.notes().values()) == [1, 3, 167]


def test_draws_are_nested_along_both_grids(tmp_path):
    asked = prompts(load(write_study(tmp_path, GRID)))
    assert len(asked) == 18 * 18
    for (arm, unit, repeat, known, examples), messages in asked.items():
        largest = asked[arm, unit, repeat, 3, 4]
        assert messages[:-1] == largest[: 1 + 2 * examples]
        assert largest[-1].startswith(messages[-1])
        assert len(messages[-1].splitlines()) == 3 + known
    shown_first = Counter(m[-1].splitlines()[3][:4] for key, m in asked.items() if key[3] == 1)
    assert len(shown_first) == 4


def test_draws_do_not_depend_on_the_arm_the_grid_or_the_sample(tmp_path):
    whole = prompts(load(write_study(tmp_path, GRID)))
    design = "known = 1\nexamples = 2\n[arms.other]\nconstrain = false\n[arms.main]"
    part = prompts(load(write_study(tmp_path, design, "sample = 5")))
    assert len(part) == 10
    assert all(messages == whole["main", *key[1:]] for key, messages in part.items())


def test_examples_are_earlier_turns_with_other_cells_true_tables(tmp_path):
    task = load(write_study(tmp_path, "examples = 2"))
    request = first_ask(task, trials(task)[0]).request
    assert [m.role for m in request.messages] == ["system", *["user", "assistant"] * 2, "user"]
    tables = {
        f"I live in the {c['region']}. I am {c['sex']}. I am {c['age']:.0f}.\n\nitem,rating": [
            round(c[item]) for item in ITEMS
        ]
        for c in task.units.iter_rows(named=True)
    }
    turns = [m.content for m in request.messages[1:]]
    assert len(set(turns[::2])) == 3
    for question, table in zip(turns[::2], turns[1::2], strict=False):
        assert [int(row.rpartition(",")[2]) for row in table.splitlines()] == tables[question]


@pytest.mark.parametrize("selection", ["random", "uniform", "stratified", "similar", "mmr"])
def test_no_prompt_depends_on_its_hidden_ratings(tmp_path, selection):
    design = f'known = 2\nexamples = 17\nselection = "{selection}"'
    task = load(write_study(tmp_path, design))
    trial = trials(task)[0]
    own = pl.all_horizontal(pl.col(name) == trial.unit[name] for name in ("region", "sex", "age"))
    changed = people().with_columns(
        pl.when(own).then(0).otherwise(item).alias(item) for item in task.questions(trial)
    )
    other = load(write_study(tmp_path, design, rows=changed))
    assert first_ask(other, trials(other)[0]) == first_ask(task, trial)


def test_only_hidden_ratings_are_answers(tmp_path):
    task = load(write_study(tmp_path, GRID))
    for trial in trials(task):
        given = answers(task, trial, lambda ask: FULL_TABLE)
        assert [a.question for a in given] == task.questions(trial)
        assert len(given) == 4 - trial.condition.levels["known"]
        turn = first_ask(task, trial).request.messages[-1].content.lower()
        assert all(a.value == ITEMS.index(a.question) + 1 and a.question not in turn for a in given)


def test_asking_again_fills_only_the_open_items(tmp_path):
    task = load(write_study(tmp_path, "reask = 1"))
    replies = {1: "Cats,9\nDogs,900", 2: "Cats,1\nDogs,2\nBats,4"}
    given = answers(task, trials(task)[0], lambda ask: replies[ask.attempt])
    assert [a.value for a in given] == [9, 2, None, 4]


@pytest.mark.parametrize(
    ("scale", "expected"), [("[0, 100]", 5), ("[0, 10]", 5.5), ("[-10, 10]", 5)]
)
def test_a_local_model_writes_only_the_numbers(tmp_path, scale, expected):
    rows = people().with_columns(pl.col(ITEMS) // 10)
    task = load(write_study(tmp_path, "known = 1", rows=rows, scale=scale))
    trial = trials(task)[0]
    assert first_ask(task, trial, local=True).step == "constrained"
    given = answers(
        task, trial, lambda ask: "".join(f"{b.before}5" for b in ask.request.blanks), local=True
    )
    assert [a.value for a in given] == [expected] * 3


def test_free_generation_stays_available(tmp_path):
    task = load(write_study(tmp_path, "constrain = false"))
    ask = first_ask(task, trials(task)[0], local=True)
    assert (ask.step, ask.request.blanks) == ("free", ())


def test_a_structured_model_gets_a_schema_of_the_hidden_items(tmp_path):
    task = load(write_study(tmp_path, "known = 1"))

    def respond(ask):
        assert ask.step == "structured"
        return json.dumps(dict.fromkeys(ask.request.schema["required"], 7.5))

    for trial in trials(task):
        assert [a.value for a in answers(task, trial, respond, structured=True)] == [7.5] * 3


def test_a_recorded_model_is_looked_up_by_cell_and_item(tmp_path):
    task = load(write_study(tmp_path, "known = 1"))
    trial = trials(task)[0]

    def respond(ask):
        assert (ask.request.messages, ask.request.origin.unit) == ((), trial.unit["_unit"])
        return f"about {ITEMS.index(ask.request.origin.question)}"

    given = answers(task, trial, respond, recorded=True)
    assert [ITEMS[int(a.value)] for a in given] == task.questions(trial)


def test_templates_are_replaceable(tmp_path):
    design = """known = 3
system = "You live in the {{ region }}."
prompt = "{{ age }}: {{ missing | join }}?\\n{{ shown }}" """
    task = load(write_study(tmp_path, design))
    trial = trials(task)[0]
    request = first_ask(task, trial).request
    system, user = (message.content for message in request.messages)
    assert system == f"You live in the {trial.unit['region']}."
    label = task.measures[task.questions(trial)[0]].label
    assert user.startswith(f"{trial.unit['age']:.0f}: {label}?\n")


def test_arms_with_other_personas_and_items_share_the_cells(tmp_path):
    design = '[arms.all]\n[arms.less]\npersona = ["sex"]\nask = ["bats", "cats"]'
    task = load(write_study(tmp_path, design))
    less = [trial for trial in trials(task) if trial.condition.arm == "less"]
    assert len(less) == 18
    assert "live" not in first_ask(task, less[0]).request.messages[-1].content
    assert [a.value for a in answers(task, less[0], lambda ask: FULL_TABLE)] == [4, 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[design]", "[design]\nknown = 4", "design.known: showing 4 of 4"),
        ("[design]", "[design]\nexamples = 18", "18 examples need 19 cells"),
        ("[design]", "[design]\nmin_cell_size = 19", "no cell has 19 respondents"),
        ("[design]", '[design]\ngroups = ["cats"]', "varies within a cell"),
        ("[design]", '[design]\nanswer = "probabilities"', "design.answer"),
        ("[design]", '[design]\nprompt = "{{ cats }}"', 'cannot use "cats"'),
        ("[design]", '[design]\nknown = 1\nprompt = "Hi"', "never sees the known ratings"),
        ("[design]", '[design]\nbaselines = ["regresion"]', 'Did you mean "regression"'),
        ('"Dogs"', '"the cat"', "cannot be told from another item"),
        ('"Dogs", range = [0, 100]', '"Dogs"', "variables.dogs: a rating is a number on a scale"),
        ('"sex", "age"]', '"sex", "cats"]', '"cats" is in the persona too'),
        ('["region", "sex", "age"]', "[]", "design.persona"),
    ],
)
def test_a_design_that_cannot_work_is_refused(tmp_path, old, new, message):
    path = write_study(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load(path)
