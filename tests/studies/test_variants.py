from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats.contingency import association, crosstab

from doxa.adapters.types import Reply
from doxa.errors import InputError
from doxa.planning.preparation import prepare
from doxa.studies.config.study_file import load_study
from doxa.studies.data.survey import UNIT
from doxa.studies.design.persona import in_second_person
from doxa.studies.design.variants import Variants, Varied
from tests.studies.dialogues import conduct, text, trials
from tests.surveys import table

STANDARD = 'vary = "standard"\n'
TWO_WORDINGS = (
    'question = "Who did you vote for?"',
    'question = ["Who got your vote?", "Your vote?"]',
)


def prompts(task):
    return {(t.unit[UNIT], t.question): text(conduct(task, t)[0][0]) for t in trials(task)}


@given(st.lists(st.integers(2, 5), min_size=1, max_size=5), st.integers(2, 24))
def test_variants_are_distinct_and_each_level_comes_equally_often(sizes, most):
    factors = [Varied(f"f{n}", dict.fromkeys("abcde"[:size])) for n, size in enumerate(sizes)]
    chosen = list(Variants(factors, most).all.values())
    assert set(chosen[0].values()) == {"a"}
    assert len({tuple(levels.values()) for levels in chosen}) == len(chosen)
    for factor in factors:
        uses = Counter(levels[factor.name] for levels in chosen)
        assert len(uses) == min(len(factor.levels), len(chosen))
        assert max(uses.values()) - min(uses.values()) <= 1


def test_the_standard_factors_are_nearly_unrelated(make):
    variants = make(top=STANDARD).task.variants
    assert variants.count == 12 and len(variants.factors) == 5
    for pair in combinations(variants.factors, 2):
        columns = ([levels[name] for levels in variants.all.values()] for name in pair)
        assert association(crosstab(*columns).count) < 0.45


def test_each_unit_has_one_variant_in_all_its_trials_and_they_are_balanced(make):
    arms = "[arms.full]\n[arms.short]\npersona = ['region', 'age']\n"
    task = make(arms, top=STANDARD, rows=100, data={"sample": 48}, ask=["vote", "trust"]).task
    pairs = {(trial.unit[UNIT], task.variant(trial)) for trial in trials(task)}
    assert len(task.trials) == 48 * 4
    assert Counter(variant for _, variant in pairs) == dict.fromkeys(range(1, 13), 4)


def test_a_larger_sample_or_another_question_changes_no_prompt(make):
    small = prompts(make(top=STANDARD, rows=100, data={"sample": 30}).task)
    larger = prompts(make(top=STANDARD, rows=100, ask=["vote", "trust"]).task)
    assert small.items() < larger.items()


def test_variant_1_is_the_plain_prompt_and_all_others_differ(make):
    plain = prompts(make(rows=1, ask=["trust"]).task)
    task = make(top=STANDARD, rows=1, ask=["trust"], crossed=True).task
    texts = [text(conduct(task, trial)[0][0]) for trial in trials(task)]
    assert [trial.variant for trial in trials(task)] == list(range(1, 13))
    assert texts[0] in plain.values() and len(set(texts)) == 12


def test_a_reply_is_read_by_its_own_variants_labels(make):
    vary = table("vary", labels=["letters", "numbers", "words"])
    task = make(vary, rows=1, crossed=True, counterbalance=False).task
    for trial, reply in zip(trials(task), ["B", "2", "Moss"], strict=True):
        (answer,) = conduct(task, trial, lambda _, reply=reply: Reply(reply))[1]
        assert (answer.answer, answer.variant) == ("Moss", trial.variant)


def test_a_questions_wordings_make_no_variants_of_another(make, tmp_path):
    make(ask=["vote", "trust"])
    path = tmp_path / "study.toml"
    path.write_text(path.read_text().replace(*TWO_WORDINGS))
    task = prepare(load_study(path), path).task
    seen = {(t.question, task.variant(t), text(conduct(task, t)[0][0])) for t in trials(task)}
    assert {own[:2] for own in seen} == {("vote", 1), ("vote", 2), ("trust", None)}
    assert all(("Your vote?" in prompt) == (variant == 2) for _, variant, prompt in seen)


def test_levels_that_change_nothing_make_no_variant(make):
    vary = table("vary", labels=["letters", "numbers"], style=["interview", "first_person"])
    variants = make(vary, persona=["region"], ask=["vote", "age"]).task.variants
    assert (len(variants.of("vote")), len(variants.of("age"))) == (3, 2)


@pytest.mark.parametrize(
    ("keys", "rest", "left"),
    [
        ({"system": "Hello."}, "", "persona_form persona_order labels prompt"),
        ({"style": "first_person"}, "", "persona_form persona_order"),
        ({"prompt": "{{ age }}: {{ question }}"}, "", "system"),
        ({}, '[language]\nsystem = "Antworte."\n', "persona_form persona_order"),
    ],
)
def test_the_standard_set_holds_what_the_study_words_itself(make, keys, rest, left):
    assert list(make(rest, top=STANDARD, **keys).task.variants.factors) == left.split()


def test_words_that_a_hosted_model_could_not_score_are_no_standard_level(make):
    more = table("variables.agree", column="trust", values={1: "so so", 2: "so true", 3: "no"})
    for way, levels in (("probabilities", 2), ("text", 3)):
        task = make(more, top=STANDARD, ask=["agree"], answer=way).task
        assert len(task.variants.factors["labels"].levels) == levels


@pytest.mark.parametrize(
    ("mine", "yours"),
    [
        ("I am 35. My party is Red.", "You are 35. Your party is Red."),
        ("Politically, I'm liberal and am proud of myself.",
         "Politically, you're liberal and are proud of yourself."),
        ("I was born after World War I and rise at 6 am.",
         "You were born after World War I and rise at 6 am."),
        ('Asked "Am I happy?", my answer is no.', 'Asked "Am I happy?", your answer is no.'),
        ("I’ve worked in a mine.", "You’ve worked in a mine."),
    ],
)  # fmt: skip
def test_the_second_person(mine, yours):
    assert in_second_person(mine) == yours


def test_a_list_goes_by_the_studys_own_labels(make):
    more = table("variables.years", column="age", label="age", range=[0, 99], says="I am {}.")
    task = make(more, rows=1, persona=["years", "region"], persona_form="list").task
    (trial,) = trials(task)
    lines = f"- Age: {trial.unit['years']:g}\n- I live in {trial.unit['region']}.\n"
    assert lines in text(conduct(task, trial)[0][0])


@pytest.mark.parametrize(
    ("rest", "keys", "message"),
    [
        ("", {"top": 'vary = "all"\n'}, 'vary: it should be "standard"'),
        ("[vary]\nlabel = ['words', 'letters']", {}, 'vary.label: .* Did you mean "labels"'),
        ("[vary]\nlabels = ['words', 'roman']", {}, "vary.labels: each level should be 'letters'"),
        ("[vary]\nlabels = 'words'", {}, "labels needs a list of two or more"),
        ("[vary]\nsystem = ['a', 'a']", {}, "vary.system: two of its levels are the same"),
        ("[vary]\nprompt = ['{{ persona }}', '{{ agee }}']", {}, 'vary.prompt: .*"agee"'),
        ("[vary]\npersona = [['age'], ['party']]", {}, "A persona with other variables is an arm"),
        ("[vary]\nsystem = ['a', 'b']\n[arms.x]\nsystem = 'c'", {}, 'arm "x" has a system of its'),
        ("[arms.x]\nvariants = 4", {}, "arms.x.variants: this holds for all arms"),
        ("", {"crossed": True}, "design.crossed: the study varies no wording"),
    ],
)
def test_faults_are_named(make, rest, keys, message):
    with pytest.raises(InputError, match=message):
        make(rest, **keys)
