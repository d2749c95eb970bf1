"""Prompts under `labels` and `[language]`, and how values are spelt in them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.adapters.hosted.provider import chat_messages
from doxa.adapters.types import Reply
from doxa.errors import InputError
from doxa.studies.config.language import Language
from doxa.studies.design.persona import spell, spell_apart
from doxa.studies.design.trials import Traits
from tests.ratings import battery
from tests.studies.dialogues import conduct, text, trials
from tests.surveys import VARIABLES, table

SENTENCES = {k: f.default for k, f in Language.model_fields.items() if f.annotation is str}
# Each sentence becomes one Greek word, and keeps its names.
GREEK = {k: " ".join(["λόγος", *re.findall(r"{{.*?}}", s)]) for k, s in SENTENCES.items()}
STEP = '[steps.life]\nprompt = "{{ persona }}"\n'


def first(task, reply="A", **traits):
    return conduct(task, trials(task)[0], lambda _: Reply(reply, [0.5, 0.3]), Traits(**traits))


def foreign_words(asks, study):
    """The words of the prompts that the study file does not hold."""
    sent = " ".join(message.content for ask in asks for message in chat_messages(ask.request))
    return set(re.findall("[a-z]{2,}", sent.lower())) - set(re.findall("[a-z]+", study.lower()))


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"labels": "numbers", "examples": 2},
        {"labels": "words"},
        {"answer": "distribution"},
        {"ask": ["age"], "persona": ["vote"]},
        {"style": "first_person", "chain": ["life"], "explain": "life"},
        {"top": 'task = "images"\n', "chain": ["life"]},
    ],
)
def test_no_sentence_of_doxas_stays_english(make, design):
    asks, _ = first(make(STEP + table("language", **GREEK), **design).task, "Lee")
    assert "λόγος" in text(asks[-1])
    assert not foreign_words(asks, VARIABLES)


def test_no_sentence_of_a_ratings_prompt_stays_english(tmp_path):
    path = battery.write_study(tmp_path, "known = 1\nexamples = 1" + table("language", **GREEK))
    study = path.read_text().replace("[0, 100]", "[0, 200]", 1)
    path.write_text(study)
    task = battery.load(path)
    values = " east north south female male"
    assert not foreign_words(first(task)[0], study.partition("[language]")[0] + values)


def test_words_for_reading_change_no_request(make):
    more = table("variables.vote.aliases", Lee=["Leigh"])
    more += table("language", statements=["voté {}"], negations=["no"], decimal_mark=",")
    asks, (answer,) = first(make(more, style="first_person").task, "Yo voté Leigh.")
    assert asks == first(make(style="first_person").task)[0]
    assert (answer.answer, answer.read_by) == ("Lee", "statement")


@pytest.mark.parametrize(
    ("labels", "listed", "names"),
    [
        ("letters", "one letter.\nA. Lee\nB. Moss", ["A", "B"]),
        ("numbers", "number of one option.\n1. Lee\n2. Moss", ["1", "2"]),
        ("words", "one option.\nLee\nMoss", ["Lee", "Moss"]),
    ],
)
def test_labels_reach_every_part_of_a_trial(make, labels, listed, names):
    keys = {"labels": labels, "counterbalance": False}
    (ask,), (answer,) = first(make(examples=2, **keys).task, names[1], structured=True)
    assert text(ask).endswith(listed)
    assert sorted(m.content for m in ask.request.messages if m.role == "assistant") == names
    assert ask.request.schema["properties"]["answer"]["enum"] == names
    assert answer.answer == "Moss"
    (scored,), _ = first(make(answer="probabilities", **keys).task)
    assert [option.spellings[0] for option in scored.request.options] == names


def test_a_number_is_the_place_shown(make):
    task = make(labels="numbers", top='task = "images"\n').task
    for trial in trials(task):
        (ask,), (answer,) = conduct(task, trial, lambda _: Reply("2"))
        assert text(ask).endswith(f"2. {answer.answer}")


def test_a_prompt_that_numbers_its_own_options_is_read_by_them(make):
    prompt = "{% for option in options %}{{ loop.index }}) {{ option }}\n{% endfor %}"
    (ask,), (answer,) = first(make(prompt=prompt).task, "2")
    assert text(ask).endswith(f"2) {answer.answer}")
    assert first(make(prompt="{{ options }}").task, "2")[1][0].status == "off_target"


SCALE = table("variables.scale", column="trust", values={"1": "0", "2": "1", "3": "2"})


def test_options_that_are_numbers_are_not_numbered(make):
    (ask,), (answer,) = first(make(SCALE, ask=["scale"], labels="numbers").task, "2")
    assert ("1. " not in text(ask), answer.answer) == (True, "2")


@pytest.mark.parametrize(
    ("more", "design", "message"),
    [
        (table("language", sistem="x"), {}, "language.sistem: there is no such key.*system"),
        (table("language", scale="bis {{ high }}"), {}, "language.scale: add {{ low }}"),
        (table("language", system="{{ persona }}"), {}, "language.system: .* cannot use"),
        (table("language", statements=["gewählt"]), {}, "statements: .* needs one {}"),
        (table("language", statements=["{} gewählt"]), {}, "language.negations: list"),
        (table("language", negations=["*"]), {}, "negations: each entry needs a word"),
        (table("variables.vote.aliases", Leee=["x"]), {}, 'no option "Leee".*Lee'),
        (table("variables.vote.aliases", Lee=["moss"]), {}, '"moss" names both'),
        (table("variables.age.aliases", old=["x"]), {}, "A number has no options"),
        ("", {"labels": "numbers", "style": "first_person"}, "lists no options"),
        (SCALE, {"labels": "numbers", "ask": ["scale"], "prompt": "{{ options }}"}, "two of them"),
    ],
)
def test_mistakes_are_named(make, more, design, message):
    with pytest.raises(InputError, match=message):
        make(more, **design)


@pytest.mark.parametrize(
    ("value", "spelt"),
    [
        (35.0, "35"), (3.25, "3.25"), (1 / 3, "0.33"), (0.05, "0.05"), (100.0, "100"),
        (0.004, "0.004"), (-0.004, "-0.004"), (0.014, "0.014"), (0.0999, "0.1"), (-0.0, "0"),
        (1.234e-7, "0.00000012"), (0.1 + 0.2 - 0.3, "0"),
    ],
)  # fmt: skip
def test_spelling(value, spelt):
    assert spell(value) == spelt


@given(st.floats(1e-11, 1e12), st.sampled_from([1, -1]))
def test_a_value_is_shown_within_five_percent(size, sign):
    assert float(spell(sign * size)) == pytest.approx(sign * size, rel=0.05, abs=0)
    if size >= 0.1:  # as in stored prompts
        assert spell(size) == f"{size:.2f}".rstrip("0").rstrip(".")


def test_values_that_differ_get_names_that_differ():
    assert spell_apart([1.001, 1.002, 35.0]) == {1.001: "1.001", 1.002: "1.002", 35.0: "35"}
