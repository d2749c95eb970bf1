"""What a study's own templates and conditions may do, and may cost."""

import json
import sys

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.errors import InputError
from doxa.studies.config import templates
from doxa.studies.config.capped import Cap, CappedProcess
from doxa.studies.data import row_filters as conditions
from tests.ratings import battery
from tests.surveys import table

VALUES = {"persona": "I am 30. I live in the north.", "age": "30", "options": ("yes", "no")}
ORDINARY = [
    "{{ persona }}{% if age %} ({{ age }}){% else %}?{% endif %}",
    "{% for option in options %}{{ loop.index + 1 }}. {{ option | upper }}\n{% endfor %}",
    "{{ options | join('; ') }} {{ options[0] ~ '!' }} {{ 'old' if age | int > 64 else 'young' }}",
    "{% set you = persona | replace('I am', 'You are') %}{{ you | trim }}",
]
ELABORATE = [
    "{% for a in options %}{% for b in options %}{{ a }}-{{ b }} {% endfor %}{% endfor %}",
    "{% macro line(text) %}<{{ text | center(9) }}>{% endmacro %}{{ line(age) }}",
    "{{ '%s years' % age }} {{ '=' * 20 }} {{ persona.split('. ') | length }}",
    "{% for character in age %}[{{ character }}]{% endfor %}",
    "{{ '-' * 3 }}",
]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")


@pytest.mark.parametrize("source", ORDINARY + ELABORATE)
def test_a_template_writes_what_jinja_does_wherever_it_runs(source, monkeypatch):
    if source in ORDINARY:
        monkeypatch.setattr(templates, "_capped", None)  # they are spared the other process
    templates.check(source, "design.prompt", VALUES)
    expected = jinja2.Template(source, trim_blocks=True).render(VALUES)
    assert templates.render(source, VALUES) == expected.strip()


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("{% for a in persona %}" * 9 + "{% endfor %}" * 9, "0.3 s"),
        ("{{ ((9 ** 99) ** 9999) ** 9999 > 1 }}", "0.3 s"),
        ("{{ persona * 100000 }}", "1,000,000 characters"),
        *(
            pytest.param(source, "100 MB", marks=on_linux)
            for source in (
                "{{ 'x' | center(2000000000) }}",
                "{{ ('%2000000000s' % age) | length }}",
                "{{ age.ljust(2000000000) | length }}",
                "{% set a = persona %}" + "{% set a = a ~ a %}" * 40,
            )
        ),
    ],
)
def test_a_template_past_a_limit_is_refused_and_the_next_one_works(source, limit, monkeypatch):
    seconds = 0.3 if limit.endswith(" s") else 10
    capped = CappedProcess(templates.CAP._replace(seconds=seconds))
    monkeypatch.setattr(templates, "_capped", capped)
    with pytest.raises(InputError, match=limit):
        templates.render(source, VALUES)
    assert templates.render("{{ age * 2 }}", VALUES) == "3030"
    capped.close()


def test_a_template_nested_too_deeply_gets_a_message():
    with pytest.raises(InputError, match=r"^design\.prompt: the template cannot be read"):
        templates.check("{{ " + "(" * 5000 + "age" + ")" * 5000 + " }}", "design.prompt", VALUES)


def test_conditions_are_capped(make, monkeypatch):
    assert len(make(data={"where": "id % 4 = 0"}).task.units) == 10
    monkeypatch.setattr(conditions, "CAP", Cap(seconds=2, megabytes=500))
    slow = "levenshtein(repeat('ab', 200000), repeat('ba', 200000)) > age"
    with pytest.raises(InputError, match=r"data\.labelled: it takes longer than the limit of 2 s"):
        make(data={"labelled": slow})


@on_linux
def test_a_condition_that_fills_the_memory_is_refused(make):
    with pytest.raises(InputError, match=r"data\.where: it needs more than the limit of 500 MB"):
        make(data={"where": "len(repeat('x', 2000000000 + age)) > 0"})


def test_single_braces_are_refused_in_every_template_of_a_study(make, tmp_path):
    step = table("steps.why", prompt="{age} years")
    refusals = {
        r"design\.prompt: line 2 .* \{persona\}.* Write \{\{ persona \}\}": lambda: make(
            prompt="{{ question }}\n{persona}"
        ),
        r"design\.system: .* Write \{\{ question \}\}": lambda: make(system="{ Question }"),
        r"steps\.why\.prompt: .* Write \{\{ age \}\}": lambda: make(step, chain=["why"]),
        r"design\.prompt: .* Write \{\{ sex \}\}": lambda: battery.load(
            battery.write_study(tmp_path, 'prompt = "I am {sex}"')
        ),
    }
    for message, prepare in refusals.items():
        with pytest.raises(InputError, match=message):
            prepare()


@pytest.mark.parametrize(
    "source", ["{age:.0f}", "{options[0]}", '{"about": {persona}}', "{% if age %}${age}{% endif %}"]
)
def test_other_ways_to_write_single_braces_are_refused(source):
    with pytest.raises(InputError, match="two braces on each side"):
        templates.check(source, "design.prompt", VALUES)


@pytest.mark.parametrize(
    "source",
    [
        "{age: 30} or {'persona': ...} or {letter} or {yes, no} or {}",
        "{% raw %}{persona}{% endraw %} {# {age} #} {{ '{age}' }}",
    ],
)
def test_braces_that_name_nothing_or_are_meant_stay(source):
    templates.check(source, "design.prompt", VALUES)
    assert templates.render(source, VALUES).count("{") >= 2


names = st.sampled_from([*VALUES, "answer"])


@given(
    st.recursive(names | st.integers(), lambda inner: st.dictionaries(names, inner), max_leaves=6)
)
def test_json_examples_are_sent_as_they_are(example):
    source = f"{{{{ persona }}}} Reply as {json.dumps(example)}"
    templates.check(source, "design.prompt", VALUES)
    assert templates.render(source, VALUES).endswith(json.dumps(example))
