from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.adapters.types import Reply
from doxa.errors import InputError
from doxa.planning.estimate import estimate
from doxa.studies.data.draws import shuffled
from doxa.studies.design.groups import members
from doxa.studies.design.trials import Traits
from tests.studies.dialogues import conduct, text, trials
from tests.surveys import people, table


def first(task, *arguments, **keys):
    return conduct(task, trials(task)[0], *arguments, **keys)


def test_probabilities_are_averaged_over_both_orders(make):
    given = {"answer": [0.6, 0.2], "reversed": [0.2, 0.2]}
    asked, (answer,) = first(make(answer="probabilities").task, lambda a: Reply("", given[a.step]))
    assert "A. Lee\nB. Moss" in text(asked[0])
    assert "A. Moss\nB. Lee" in text(asked[1])
    assert answer.probabilities == pytest.approx([0.625, 0.375])
    assert (answer.answer, answer.option_mass, answer.order_effect) == pytest.approx(
        ("Lee", 0.6, 0.25)
    )


@pytest.mark.parametrize("kind", ["probabilities", "text"])
def test_a_model_that_always_says_a_prefers_no_option(make, kind):
    task = make(answer=kind, rows=400).task
    answers = [conduct(task, t, lambda _: Reply("A", [1, 0]))[1][0].answer for t in trials(task)]
    assert 170 < answers.count("Lee") < 230


def test_a_scale_is_only_reversed(make):
    task = make(ask=["trust"]).task
    seen = {
        (answer.answer, answer.reversed) for t in trials(task) for answer in conduct(task, t)[1]
    }
    assert seen == {("low", False), ("high", True)}


def test_order_is_the_same_in_every_arm(make):
    task = make('[arms.a]\n[arms.b]\npersona = "age"').task
    answers = {(t.unit["_unit"], conduct(task, t)[1][0].answer) for t in trials(task)}
    assert len(answers) == 40


def test_first_person_scores_whole_labels_once(make):
    (ask,), _ = first(make(answer="probabilities", style="first_person", ask=["vote"]).task)
    assert ask.request.completion
    assert text(ask).endswith('When I am asked "Who did you vote for?", my answer is')
    assert [set(option.spellings) for option in ask.request.options] == [{" Lee"}, {" Moss"}]


def test_a_template_replaces_the_style(make):
    task = make(prompt="{{ age }}|{{ options | join('/') }}", system="", counterbalance=False).task
    (ask,), (answer,) = first(task, lambda _: Reply("moss"))
    assert text(ask) == f"{trials(task)[0].unit['age']:.0f}|Lee/Moss"
    assert answer.answer == "Moss"


@pytest.mark.parametrize("prompt", ["{{ 'x' * 10 ** 12 }}", "{{ persona.__class__.__mro__ }}"])
def test_a_template_cannot_run_wild(make, prompt):
    with pytest.raises(InputError, match="The template"):
        first(make(prompt=prompt).task)


def test_stated_shares_come_back_in_the_studys_order(make):
    task = make(answer="distribution", ask=["trust"]).task
    for trial in trials(task):
        (answer,) = conduct(task, trial, lambda _: Reply("A: 70%\nB: 20%\nC: 10%"))[1]
        assert answer.probabilities == pytest.approx(
            [0.7, 0.2, 0.1][:: -1 if answer.reversed else 1]
        )


def test_reasking_stops_at_the_first_usable_reply(make):
    task = make(reask=4).task
    asked, (answer,) = first(task, lambda ask: Reply("A" if ask.attempt == 3 else "Hmm."))
    assert ([ask.attempt for ask in asked], answer.status) == ([1, 2, 3], "ok")
    asked, (answer,) = first(task, lambda _: Reply("Hmm."))
    assert (len(asked), answer.status) == (5, "off_target")


def test_a_truncated_reply_is_asked_again_only_after_a_retry(make):
    def reply(ask):
        return Reply("A") if ask.request.cap_factor > 1 else Reply("<think>so", finish="length")

    task = make().task
    assert first(task, reply)[1][0].status == "truncated"
    assert first(task, reply, Traits(cap_raises=1))[1][0].status == "ok"


def test_a_step_sees_only_the_replies_that_it_names(make):
    steps = "".join(
        table(f"steps.{name}", prompt=prompt)
        for name, prompt in {"one": "1", "two": "2", "three": "3 {{ one }}", "why": "Why?"}.items()
    )
    task = make(steps, chain=["one", "two", "three"], explain="why").task
    asked, _ = first(task, lambda ask: Reply("B" if ask.step == "answer" else f"<{ask.step}>"))
    assert [text(ask) for ask in asked[:3]] == ["1", "2", "3 <one>"]
    assert "<one>\n<two>\n<three>" in text(asked[3])
    assert text(asked[4]) == text(asked[3]) + "\nB\nWhy?"


@pytest.mark.parametrize(
    ("question", "said", "nearest", "expected"),
    [
        ("vote", "The tall one.", "Moss", ("off_target", None, "Moss", None)),
        ("age", "Getting on.", "60-69", ("off_target", None, None, 64.5)),
        ("vote", "I'm sorry, but I can't help with that.", "Moss", ("refused", None, None, None)),
    ],
)
def test_the_fallback_is_kept_apart_and_spares_refusals(
    make, monkeypatch, question, said, nearest, expected
):
    monkeypatch.setattr("doxa.adapters.clip.is_installed", lambda: True)
    task = make(fallback="clip", ask=[question]).task
    _, (a,) = first(task, lambda ask: Reply(nearest if ask.helper else said))
    assert (a.status, a.answer, a.fallback_answer, a.fallback_value) == expected


def test_the_fallback_says_that_it_needs_its_extra(make, monkeypatch):
    monkeypatch.setattr("doxa.adapters.clip.is_installed", lambda: False)
    with pytest.raises(InputError, match="clip extra"):
        make(fallback="clip")


@pytest.mark.parametrize("style", ["interview", "first_person"])
@pytest.mark.parametrize(
    "template", [{}, {"prompt": "{{ vote }} {{ trust }} {{ age }} {{ question }}"}]
)
def test_no_prompt_depends_on_the_own_answer_or_its_topic(make, tmp_path, style, template):
    def prompts(own):
        """Of respondent 101, with these answers on the topic."""
        changed = {k: pl.when(id=101).then(v).otherwise(k).alias(k) for k, v in own.items()}
        people(60).with_columns(**changed).write_csv(tmp_path / "study.csv")
        everything = ["age", "vote", "trust"]
        task = make(
            rows=None, persona=everything, match=everything[1:], style=style, **template
        ).task
        return [text(conduct(task, t)[0][0]) for t in trials(task) if t.unit["_unit"] == "101"]

    assert prompts({"vote": 1, "trust": 1}) == prompts({"vote": 2, "trust": 3}) != []


def test_examples_are_matched_balanced_nested_and_never_the_respondent(make, tmp_path):
    people(70).with_columns(age=pl.int_range(18, 88)).write_csv(tmp_path / "study.csv")
    task = make(rows=None, examples=[2, 4], match=["region", "trust"]).task
    by_unit = {}
    for trial in trials(task):
        _, *turns, own = conduct(task, trial)[0][0].request.messages
        by_unit.setdefault(trial.number // 2, []).append(turns)
        half = trial.condition.levels["examples"] // 2
        assert Counter(turn.content for turn in turns[1::2]) == {"A": half, "B": half}
        assert all(trial.unit["region"] in turn.content for turn in turns[::2])
        assert len({own, *turns[::2]}) == trial.condition.levels["examples"] + 1
    assert all(four[:4] == two for two, four in by_unit.values())


def test_missing_values_leave_out_sentences_questions_and_empty_personas(make, tmp_path):
    rows = ["id,age,region,party,vote,trust", "1,30,,1,1,1", "2,,,,2,1", "3,40,2,2,,1"]
    (tmp_path / "study.csv").write_text("\n".join(rows))
    task = make(rows=None).task
    (trial,) = trials(task)
    assert "I am a Blue. I am 30 years old.\n" in text(conduct(task, trial)[0][0])
    assert list(task.notes().values()) == [1, 1]


def test_a_missing_value_is_nothing_in_a_template_and_no_example(make, tmp_path):
    people(40).with_columns(party=pl.when(pl.col("id") % 2 == 0).then("party")).write_csv(
        tmp_path / "study.csv"
    )
    task = make(rows=None, prompt="<{{ party | lower }}>", system="").task
    assert {text(conduct(task, t)[0][0]) for t in trials(task)} == {"<>", "<a blue>", "<a red>"}
    task = make(rows=None, persona=["party"], examples=4).task
    assert all(text(conduct(task, t)[0][0]).count("I am a") == 5 for t in trials(task))


def test_a_step_that_only_thought_makes_the_trial_truncated(make):
    task = make(table("steps.one", prompt="1"), chain=["one"]).task
    asked, (answer,) = first(task, lambda _: Reply("<think>so", finish="length"))
    assert (len(asked), answer.status) == (1, "truncated")


def test_the_estimate_counts_what_a_chain_quotes(make):
    rest = table("steps.one", prompt="1") + table("models.m", api="openai", model="x")
    found = estimate(make(rest, chain=["one"], persona=[], answer="probabilities"), "m")
    assert found.calls == 40 * 3
    assert found.input_tokens > 40 * 2 * 100


def test_a_larger_sample_holds_the_smaller(make):
    small, large = (set(make(rows=200, data={"sample": n}).task.asked["_unit"]) for n in (20, 50))
    assert (len(small), len(large)) == (20, 50)
    assert small < large


def test_half_a_run_is_a_fair_half(make):
    asked = trials(make(rows=4000, persona=["party"]).task)
    assert 0.4 < sum(trial.unit["party"] == "a Red" for trial in asked[:2000]) / 2000 < 0.6


def test_subgroups_cross_variables_and_cut_numbers(make):
    groups = members(make(rows=400, groups=[["party", "vote"], "age"]).task)
    sizes = groups.group_by("group_by", "group_value", "position").len().sort("position")
    assert sizes.filter(group_by="party x vote")["group_value"].to_list() == [
        "a Blue x Lee", "a Blue x Moss", "a Red x Lee", "a Red x Moss",
    ]  # fmt: skip
    quartiles = sizes.filter(group_by="age")
    assert quartiles["group_value"][0].startswith("18 to ")
    assert quartiles["len"].to_list() == pytest.approx([100] * 4, abs=10)


@given(st.lists(st.integers(), max_size=30), st.integers())
def test_shuffling_keeps_every_item(items, seed):
    assert sorted(shuffled(items, seed)) == sorted(items)
