"""Questions that are asked together: what is sent, and what is made of the replies."""

from collections import Counter

import polars as pl
import pytest

from doxa.adapters.types import Choice, Reply
from doxa.errors import InputError
from doxa.studies.design.trials import NO_REPLY, Traits
from tests.questionnaires.studies import VARIABLES, model, people, prepared, questions_in
from tests.studies.dialogues import conduct, text, trials
from tests.surveys import table

WAYS = ["one_reply", "conversation"]
ALL = ["trust", "warmth", "news"]
USUAL = {"t1": "agree", "t2": "agree", "t3": "disagree", "warmth": 40}
USUAL |= {"news: TV": "ticked", "news: Radio": "ticked", "news: Papers, or magazines": "not ticked"}
STANDARD = 'vary = "standard"\n'


def said(answers):
    return {a.question: a.answer or a.value if a.status == "ok" else a.status for a in answers}


def whole(task):
    """A trial of someone who answered everything."""
    return next(trial for trial in trials(task) if trial.unit["news"])


@pytest.mark.parametrize("together", WAYS)
def test_every_variant_is_read_and_recorded(tmp_path, together):
    task = prepared(tmp_path, top=STANDARD, ask=ALL, together=together, rows=36).task
    prompts = set()
    for trial in trials(task):
        asks, answers = conduct(task, trial, model())
        wanted = {q: v for q, v in USUAL.items() if trial.unit["news"] or "news" not in q}
        assert said(answers) == wanted
        assert [a.question for a in sorted(answers)] == sorted(task.questions(trial))
        assert len(asks) == (1 if together == "one_reply" else len({a.asked_at for a in answers}))
        assert text(asks[-1]).count(f"{trial.unit['age']:.0f} years old") == 1
        assert {a.variant for a in answers if a.question == "t1"} == {trial.unit["_variant"]}
        prompts.add(asks[0].request.messages[0].content)
    assert len(prompts) > 2


@pytest.mark.parametrize("together", WAYS)
def test_no_prompt_depends_on_the_persons_answers_to_the_block(tmp_path, together):
    keys = {"persona": ["age", "warmth", "news"], "ask": ALL, "together": together}
    rows = people(20).with_columns(news=pl.lit("1"))
    other = rows.with_columns(pl.col("t1", "t2") % 3 + 1, pl.col("warmth") // 2, news=pl.lit("2,3"))
    tasks = [prepared(tmp_path, rows=own, **keys).task for own in (rows, other)]
    sent = [{t.number: conduct(task, t, model())[0] for t in trials(task)} for task in tasks]
    assert sent[0] == sent[1]


def test_a_battery_that_the_persona_has_is_asked_apart(tmp_path):
    task = prepared(tmp_path, persona="*", ask=ALL, together="one_reply").task
    design = task.arms["main"]
    assert list(task.blocks["main"].values()) == [("t1", "t2", "t3"), ("warmth", "news")]
    assert not {"t1", "t2", "t3"} & set(task.persona(design, "t2"))
    assert task.persona(design, "warmth") == ("age", "party", "t1", "t2", "t3")


def test_order_is_drawn_with_batteries_whole_and_is_the_same_in_every_arm(tmp_path):
    arms = "".join(table(f"arms.{way}", together=way) for way in WAYS)
    task = prepared(tmp_path, arms, ask=["trust", "warmth"], rows=120).task
    orders = {way: {} for way in WAYS}
    for trial in trials(task):
        asks, answers = conduct(task, trial, model())
        order = tuple(a.question for a in sorted(answers, key=lambda a: a.asked_at))
        orders[trial.condition.arm][trial.unit["_unit"]] = order
        assert order.index("warmth") in (0, 3)
        assert len({tuple(a.shown) for a in answers if a.shown}) == 1
        shown = [question for _, question, _ in questions_in(text(asks[-1]))]
        assert shown.index("Can you rely on police?") == order.index("t2")
    assert orders["one_reply"] == orders["conversation"]
    assert len(Counter(orders["one_reply"].values())) == 12


def test_order_can_be_a_factor_of_the_variants(tmp_path):
    vary = table("vary", question_order=["listed", "reversed"])
    task = prepared(tmp_path, vary, together="one_reply", crossed=True, rows=4).task
    firsts = Counter()
    for trial in trials(task):
        first = min(conduct(task, trial, model())[1], key=lambda answer: answer.asked_at)
        firsts[first.question, task.variants.of("t1")[first.variant]["question_order"]] += 1
    assert firsts == {("t1", "listed"): 4, ("t3", "reversed"): 4}


def test_only_the_unread_are_asked_again_under_their_own_numbers(tmp_path):
    keys = {"together": "one_reply", "question_order": "listed", "counterbalance": False}
    task = prepared(tmp_path, ask=ALL, reask=2, **keys).task
    replies = [
        Reply("Q1: A\nQ2: I cannot say.\nQ3: B\nQ4: 400"),
        Reply("Q2: C\nQ5: none"),
        NO_REPLY,
    ]
    asks, answers = conduct(task, whole(task), lambda ask: replies[ask.attempt - 1])
    names = [[name for name, *_ in questions_in(text(ask))] for ask in asks]
    assert names[1:] == [["Q2", "Q4", "Q5"], ["Q4"]]
    wanted = {"t1": "disagree", "t2": "agree", "t3": "unsure", "warmth": "failed"}
    assert said(answers) == dict.fromkeys(USUAL, "not ticked") | wanted


def test_a_cut_reply_loses_only_its_end(tmp_path):
    keys = {"together": "one_reply", "question_order": "listed", "counterbalance": False}
    task = prepared(tmp_path, ask=["t1", "warmth", "t2"], **keys).task
    _, answers = conduct(task, whole(task), lambda _: Reply("Q1: A\nQ2: 4", finish="length"))
    assert said(answers) == {"t1": "disagree", "warmth": "truncated", "t2": "truncated"}


def test_a_conversation_holds_the_models_words_and_goes_on_past_a_failed_turn(tmp_path):
    keys = {"together": "conversation", "question_order": "listed", "counterbalance": False}
    task = prepared(tmp_path, ask=["trust", "warmth"], **keys).task
    replies = {
        "t1": Reply("B, I suppose."),
        "t2": NO_REPLY,
        "t3": Reply("Hm."),
        "warmth": Reply("7"),
    }
    asks, answers = conduct(task, whole(task), lambda ask: replies[ask.question])
    assert said(answers) == {"t1": "unsure", "t2": "failed", "t3": "off_target", "warmth": 7}
    own = [turn.content for turn in asks[-1].request.messages if turn.role == "assistant"]
    assert own == ["B, I suppose.", "Hm."]
    assert "police" not in text(asks[-1])


def test_the_reader_sees_one_questions_part_of_the_reply(tmp_path):
    reader = table("models.r", api="openai", model="r", base_url="http://127.0.0.1:1/v1")
    keys = {"together": "one_reply", "question_order": "listed", "reader": "r"}
    task = prepared(tmp_path, reader, counterbalance=False, **keys).task
    reply = Reply("Q1: A\nQ2: Ich stimme zu\nQ3: B")
    asks, answers = conduct(task, whole(task), lambda ask: Reply("agree") if ask.helper else reply)
    assert said(answers) == {"t1": "disagree", "t2": "agree", "t3": "unsure"}
    assert [ask.step for ask in asks] == ["answer", "reader:t2"]
    assert '"Ich stimme zu"' in text(asks[1])


def test_local_models_get_a_frame_and_structured_ones_a_schema(tmp_path):
    keys = {"together": "one_reply", "question_order": "listed", "counterbalance": False}
    task = prepared(tmp_path, ask=["t1", "warmth", "news"], **keys).task
    (ask,), _ = conduct(task, whole(task), model(), Traits(local=True))
    first, second, third = ask.request.blanks
    assert (first, second) == (Choice("Q1:", (" A", " B", " C")), ("\nQ2: ", 0, 100))
    assert {" none", " B", " A, C"} < set(third.texts)
    reply = Reply('{"Q1": "C", "Q2": 40, "Q3": ["A", "B"]}')
    (ask,), answers = conduct(task, whole(task), lambda _: reply, Traits(structured=True))
    assert ask.request.schema["required"] == ["Q1", "Q2", "Q3"]
    assert said(answers).items() < USUAL.items()


@pytest.mark.parametrize("together", WAYS)
def test_a_stimulus_is_shown_once_and_new_questions_are_asked_of_all(tmp_path, together):
    more = table("variables.frame", column="party", shows={1: "Taxes rose.", 2: "Taxes fell."})
    more += table("variables.tax", new=True, values=["agree", "no"], question="Cut them?")
    keys = {"persona": ["age"], "ask": ["trust", "tax"], "treatments": ["frame"]}
    variables = VARIABLES.replace("[variables.party]", "[variables.party]\ncolumn = 't1_again'")
    task = prepared(tmp_path, variables=variables + more, together=together, rows=6, **keys).task
    assert len(trials(task)) == 12
    for trial in trials(task):
        asks, answers = conduct(task, trial, model())
        shown = "Taxes rose." if trial.condition.number == 0 else "Taxes fell."
        assert (text(asks[-1]).count("Taxes"), text(asks[-1]).count(shown)) == (1, 1)
        assert said(answers)["tax"] == "agree"


def test_long_lists_are_split_into_blocks(tmp_path):
    task = prepared(tmp_path, ask=ALL, together="one_reply", block_size=2).task
    assert [len(block) for block in task.blocks["main"].values()] == [2, 2, 1]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"answer": "probabilities"}, 'design.answer: together = "one_reply" needs written'),
        ({"examples": 2}, "design.examples: together"),
        ({"style": "first_person"}, "design.style: together"),
        ({"prompt": "{{ question }}"}, "design.prompt: under together"),
        (
            {"top": 'vary.labels = ["letters", "words"]', "crossed": True, "ask": ["t1", "age"]},
            "design.crossed: together",
        ),
        ({"variables": VARIABLES.replace("bankers", "{{ t1 }}"), "ask": ALL}, "own answer to"),
    ],
)
def test_what_cannot_be_asked_together_is_refused(tmp_path, keys, words):
    with pytest.raises(InputError, match=words):
        prepared(tmp_path, together="one_reply", **keys)
