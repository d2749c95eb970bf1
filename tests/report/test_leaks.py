"""No figure, name or prompt in a report is someone's own answer."""

import re
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from doxa.report.document import contents
from doxa.report.privacy.public_copy import KEPT_BACK, NotPublic
from doxa.report.privacy.rare_values import RareValues
from doxa.report.privacy.row_rules import RULES
from doxa.report.privacy.sample_prompt import sample_prompt
from doxa.report.privacy.subtraction import MIN_PEOPLE
from doxa.sql.catalog import views
from doxa.sql.database import connect
from doxa.studies.data.survey import UNIT
from doxa.verdict import verdict
from tests.ratings import battery
from tests.report.inside import Inside
from tests.report.test_report import lines
from tests.report.test_subtraction import isolated

ONE_OFF = "lighthouse keeper"
STUDY = """
[data]
path = "people.csv"
{data}
[variables]
sex = {{}}
job = {{ question = "What is your job?", aliases = {{ clerk = ["typist"], "lighthouse keeper" = ["wickie"] }} }}
income = {{ range = [0, 9999999] }}
vote = {{ question = "How do you vote?" }}
[design]
baselines = ["majority"]
{design}
"""  # noqa: E501
PLAIN = 'persona = ["sex", "income"]\nask = ["vote"]\n'


@pytest.fixture(scope="module")
def db():
    with connect(None) as connection:
        yield connection


def eighty_one():
    """The last person is alone in their sex, their job and their income."""
    rng = np.random.default_rng(3)
    return {
        "sex": ["man"] * 40 + ["woman"] * 40 + ["nonbinary"],
        "job": ["clerk", "nurse", "cook", "clerk"] * 20 + [ONE_OFF],
        "income": [*(1000 * rng.permutation(80) + 20_017).tolist(), 7_654_321],
        "vote": rng.choice(["left", "right"], 81).tolist(),
    }


def study(design, data=""):
    return STUDY.format(design=design, data=data)


def subgroups(data, view="metrics", condition="true"):
    rows = data.view(view, "group_by <> 'all'", "model = 'fake'", condition)
    return {row["group_value"] for row in rows}


@pytest.fixture(scope="module")
def lonely(db, tmp_path_factory):
    design = """persona = ["sex", "job", "income"]
        ask = ["vote", "job"]
        groups = ["sex", "income", "job"]
        examples = 2
        chain = ["life"]
        explain = "why"
        [steps.life]
        prompt = "{{ persona }} Tell me of your life."
        [steps.why]
        prompt = "Why?"
    """
    where = f"""where = "job in ('clerk', 'nurse', 'cook', '{ONE_OFF}')\""""
    return Inside(
        db,
        tmp_path_factory.mktemp("lonely"),
        eighty_one(),
        study(design, where),
        lambda trial, question: {"answer": ONE_OFF} if question == "job" else {},
    )


@pytest.fixture(scope="module")
def lonely_report(lonely):
    return lonely.report()


def test_one_other_person_cannot_be_had_by_subtraction(lonely, lonely_report):
    page, _ = lonely_report
    shown = {line["subgroup"] for line in lines(page, "Scores by subgroup")}
    assert {name for name in shown if name.startswith("sex")} == {"sex: man"}
    said = page.select_one("#verdict .plain").extract().text
    assert "Subgroups by sex are kept back for job and vote" in said
    assert '"woman"' in said
    assert "sex: woman" not in page.text
    data = lonely.data()
    for view in ("metrics", "distributions", "distances", "failures"):
        assert "woman" not in subgroups(data, view)
    # Each would give women's share from men's.
    assert lonely.sql(f"from gaps where run = {lonely.run} and group_by = 'sex'")
    assert not data.view("gaps", "group_by = 'sex'")
    assert not data.view("associations", "a = 'sex' and b = 'vote'")
    assert lonely.sql(f"from patterns where run = {lonely.run} and variable = 'sex'")
    assert not data.view("patterns", "variable = 'sex'")


def test_a_one_off_value_is_in_no_file(lonely, lonely_report):
    page, everything = lonely_report
    assert not re.search(r"lighthouse|wickie|nonbinary|7,?654,?321|20,?017", everything)
    values = {line["variable"]: line["values"] for line in lines(page, "Variables")}
    assert values["job"] == "clerk; cook; nurse; (1 rare value)"
    assert '("(1 rare value)" to job)' in page.text
    assert "clerk: typist" in page.text
    assert "income: 81017 or more" in page.text


def test_the_sample_prompt_is_nobody(lonely_report):
    page, _ = lonely_report
    messages = [(m.b.text, m.pre.text) for m in page.select(".message")]
    assert [role for role, _ in messages if role.startswith("answer")] == [
        f"answer: {role}" for role in ("system", *("user", "assistant") * 2, "user")
    ]
    assert (messages[0][0], messages[-1]) == ("life: user", ("why: user", "Why?"))
    prompts = "\n".join(text for _, text in messages)
    assert "[the reply to life]" in prompts
    incomes = {int(found) for found in re.findall(r"Income: (\d+)", prompts)}
    assert incomes
    assert incomes.isdisjoint(eighty_one()["income"])


def test_rare_options_are_pooled_and_their_figures_add_up(db, tmp_path):
    people = eighty_one()
    people["job"][:3] = ["spy", "spy", "king"]
    people["w"] = np.linspace(0.5, 2, 81)
    design = 'persona = ["sex"]\nask = ["job"]\ngroups = ["vote"]'
    run = Inside(db, tmp_path, people, study(design, 'weight = "w"'))
    data, own = run.data(), f"run = {run.run} and model = 'fake' and group_by = 'all'"
    rare = f"('spy', 'king', '{ONE_OFF}')"
    [expected] = run.sql(
        f"select sum(truth) as truth, sum(predicted) as predicted from distributions "
        f"where {own} and option in {rare}"
    ).to_pylist()
    *common, pool = data.view("distributions", own)
    assert [row["option"] for row in common] == ["clerk", "cook", "nurse"]
    assert (pool["option"], pool["low"]) == ("(3 rare values)", None)
    assert {key: pool[key] for key in expected} == pytest.approx(expected)

    # One less the common options' shares would say how those with a rare job vote.
    assert {row["option"] for row in data.view("distributions", "group_by = 'vote'")} == {
        "clerk",
        "cook",
    }

    # Four people are too few for a row, so the least common of the other jobs joins them.
    answers = pl.DataFrame(run.sql(f"from answers where run = {run.run} and model = 'fake'"))
    rest = answers.filter(~pl.col("truth").is_in(["clerk", "nurse"]))
    share = rest.filter(answer="clerk")["weight"].sum() / rest["weight"].sum()
    cells = {(row["truth"], row["answer"]): row["share"] for row in data.view("confusion")}
    assert {truth for truth, _ in cells} == {"clerk", "nurse", "(the rest)"}
    assert cells["(the rest)", "clerk"] == pytest.approx(share)
    (prompt,) = (block.content for block in data.sample_prompt[2:])
    assert re.findall(r"^[A-F]\. (.*)", prompt, re.MULTILINE).count("[rare value 3]") == 1
    assert not re.search("spy|king|lighthouse", prompt)


def test_a_short_name_is_shown_unless_its_value_is_rare(db, tmp_path):
    people = {name: values[:80] * 2 + values[80:] for name, values in eighty_one().items()}
    text = study('persona = ["sex", "job"]\nask = ["job"]\ngroups = ["sex"]').replace(
        "aliases", f'short = {{ clerk = "Desk", "{ONE_OFF}" = "Beacon" }}, aliases'
    )
    text = text.replace("sex = {}", 'sex = { short = { man = "Men", nonbinary = "Enby" } }')
    run = Inside(db, tmp_path, people, text, lambda *_: {"answer": ONE_OFF})
    assert "Beacon" in " ".join(verdict(run, run.status(run.run)).findings)
    page, everything = run.report()
    assert not re.search("Beacon|lighthouse|Enby|nonbinary", everything)
    assert not re.search("Beacon|Enby", str(run.data().rows("from store.runs")))
    assert {line["subgroup"] for line in lines(page, "Scores by subgroup")} == {"everyone", "Men"}
    assert "clerk (Desk); cook" in page.select_one("#methods").text
    for section in ("#predicted-and-true", "#confusion"):
        assert "Desk" in page.select_one(f"{section} svg").text
        assert "clerk" not in page.select_one(section).text


def scorecard(source):
    rows = source.sql(f"from scorecard where run = {source.run} and question = 'all'")
    return {row["aspect"]: row for row in rows.to_pylist()}


def public_scorecard(run):
    return {row["aspect"]: row for row in run.data().view("scorecard", "question = 'all'")}


def test_the_scorecard_blurs_a_subgroup_that_is_kept_back(db, tmp_path):
    """Four people swap votes with women, so that everyone's and men's shares stay as they were.
    The exact figures count their votes. Rounded ones can at most fall on either side of an edge."""
    exact, public = [], []
    for left in range(5):
        people = {name: values + values[:3] for name, values in eighty_one().items()}
        people["sex"][80:] = ["nonbinary"] * 4
        women = ["left"] * (12 - left) + ["right"] * (28 + left)
        others = ["left"] * left + ["right"] * (4 - left)
        people["vote"] = ["left"] * 30 + ["right"] * 10 + women + others
        run = Inside(db, tmp_path, people, study(f'{PLAIN}groups = ["sex"]'))
        exact.append(scorecard(run))
        public.append(public_scorecard(run))
    assert any("are rounded" in sentence for sentence in run.data().omissions)
    for aspect in ("gaps", "spread", "overall"):
        assert len({own[aspect]["value"] for own in exact}) == 5
        for key in ("value", "low", "high", "ratio"):
            assert len({own[aspect][key] for own in public}) <= 2
        assert {own[aspect][key] for own in public for key in ("predicted", "reference")} == {None}
        assert [own[aspect]["grade"] for own in public] == [own[aspect]["grade"] for own in exact]


def test_the_scorecard_does_not_split_a_pool(db, tmp_path):
    """The model calls everyone a spy, so its miss there is 1 less the share of spies."""
    people = eighty_one()
    people["job"][:3] = ["spy", "spy", "king"]
    text = study('persona = ["income"]\nask = ["job"]')
    run = Inside(db, tmp_path, people, text, lambda *_: {"answer": "spy"})
    assert scorecard(run)["shares"]["value"] == pytest.approx(1 - 2 / 81)
    for row in run.data().view("scorecard", "aspect = 'shares'"):
        assert row["value"] == pytest.approx(1 - 4 / 81)
        assert {row[key] for key in ("option", "direction", "reference", "low", "high")} == {None}


def test_the_scorecard_does_not_give_the_highest_income(db, tmp_path):
    text = study('persona = ["job"]\nask = ["income"]').replace("range = [0, 9999999]", "")
    run = Inside(db, tmp_path, eighty_one(), text)
    exact, public = scorecard(run)["shares"], public_scorecard(run)["shares"]
    assert (exact["span"], public["span"]) == (7_654_321 - 20_017, 8_000_000)
    assert public["value"] * public["span"] == pytest.approx(exact["value"] * exact["span"])
    assert run.sql(f"from metrics where run = {run.run} and metric = 'range_accuracy'")
    for view in ("metrics", "comparisons"):
        assert not run.data().view(view, "metric = 'range_accuracy'")


@pytest.mark.parametrize("third", ["nonbinary", None])
def test_crossed_counts_do_not_say_how_one_person_votes(db, tmp_path, third):
    """Were both men and women shown among the voters of the right, they would be all of them."""
    people = eighty_one() | {"vote": ["left", "right"] * 40 + ["left"]}
    people["sex"][-1] = third
    design = 'persona = ["job"]\nask = ["income"]\ngroups = ["sex", "vote", ["sex", "vote"]]'
    data = Inside(db, tmp_path, people, study(design)).data()
    assert subgroups(data) == {"man", "left", "right", "man x left", "man x right"}


def test_an_arm_that_lacks_one_person_keeps_only_its_scores(db, tmp_path):
    people = eighty_one() | {"sex": ["man"] * 40 + ["woman"] * 40 + [None]}
    arms = '[arms.full]\n[arms.short]\npersona = ["sex"]'
    data = Inside(db, tmp_path, people, study(f'{PLAIN}groups = ["sex"]\n{arms}')).data()
    assert subgroups(data) == {"man"}  # one person is in neither subgroup
    short = data.view("metrics", "arm = 'short'")
    assert {(row["model"], row["group_by"]) for row in short} == {("fake", "all")}
    for view in ("distributions", "distances", "confusion", "comparisons", "scorecard", "patterns"):
        assert {row["arm"] for row in data.view(view)} == {"full"}
    assert any("no card or rank for fake in arm short" in said for said in data.omissions)
    assert any("arm short has at most" in sentence for sentence in data.omissions)


def test_no_count_says_whom_the_model_refused(db, tmp_path):
    people = eighty_one() | {"sex": ["man"] * 40 + ["woman"] * 41}
    data = Inside(
        db,
        tmp_path,
        people,
        study(f'{PLAIN}groups = ["sex"]'),
        lambda trial, _: {"status": "refused"} if trial.unit["job"] == ONE_OFF else {},
    ).data()
    for view in ("metrics", "distributions", "distances", "failures"):
        rows = data.view(view, "group_by = 'sex'")
        assert {(row["group_value"], row["n"]) for row in rows} == {("man", 40), ("woman", 41)}
    # With the refused person's answer in them, these less the shares would give it.
    assert {row["truth"] for row in data.view("unread_bounds")} == {None}
    assert any("may be off by up to 4" in sentence for sentence in data.omissions)


def test_a_hidden_flag_or_shortcut_is_still_warned_of(db, tmp_path):
    people = eighty_one() | {"vote": ["left"] * 40 + ["right"] * 41}
    people = {name: values * 2 for name, values in people.items()}

    def answer(trial, _):
        return {"answer": "right" if trial.unit["sex"] == "man" else "left"}

    run = Inside(db, tmp_path, people, study(f'{PLAIN}groups = ["sex"]'), answer)
    assert len(run.sql(f"from failures where run = {run.run} and flagged")) == 2
    said = " ".join(run.data().omissions)
    assert "fake has 1 flag for failing" in said
    assert "sex nearly gives away vote" in said


def test_figures_older_than_the_answers_have_no_subgroups(db, tmp_path):
    people = eighty_one() | {"sex": ["man"] * 40 + ["woman"] * 41}
    run = Inside(db, tmp_path, people, study(f'{PLAIN}groups = ["sex"]'))
    assert subgroups(run.data()) == {"man", "woman"}
    db.execute(f"delete from store.answers where run = {run.run} and model = 'fake' and trial > 70")
    assert subgroups(run.data()) == set()


def test_an_ordinary_study_loses_nothing(db, tmp_path):
    rng = np.random.default_rng(0)
    people = {
        "sex": rng.choice(["man", "woman", None], 600, p=[0.48, 0.48, 0.04]).tolist(),
        "job": rng.choice(["clerk", "nurse", ONE_OFF], 600),
        "income": rng.integers(1, 20, 600),
        "vote": rng.choice(["left", "right"], 600),
    }
    design = f'{PLAIN}groups = ["sex", "job", "income", ["sex", "job"]]'
    unread = {str(number) for number in range(1, 600, 20)}
    run = Inside(
        db,
        tmp_path,
        people,
        study(design),
        lambda trial, _: {"status": "off_target"} if trial.unit[UNIT] in unread else {},
    )
    data = run.data()
    assert data.omissions == []
    for table, rule in RULES.items():
        query = f"from store.{table} where run = {run.run} and ({rule.wanted})"
        assert data.client.sql(query).to_pylist() == run.sql(query).to_pylist()
    assert verdict(data.client, data.status) == verdict(run, data.status)


def test_cells_are_judged_by_their_people(db, tmp_path):
    """Each region has six cells, and the moon has one."""

    def regions(on_the_moon):
        moon = (
            battery.people()
            .head(on_the_moon)
            .with_columns(region=pl.lit("moon"), sex=pl.lit("male"), age=pl.lit(20, pl.Int64))
        )
        text = battery.STUDY.format(
            data="", scale="[0, 100]", design="known = [0, 1]\nexamples = 2"
        )
        run = Inside(db, tmp_path, pl.concat([battery.people(), moon]), text)
        data = run.data()
        for view in ("fidelity", "gains"):
            assert subgroups(data, view, "group_by = 'sex'") == {"female", "male"}
        return data, subgroups(data, "fidelity", "group_by = 'region'")

    assert regions(MIN_PEOPLE)[1] == {"east", "north", "south"}
    data, shown = regions(1)
    assert len(shown) == 2
    assert subgroups(data, "gains", "group_by = 'region'") == shown
    said = verdict(data.client, data.status)
    assert {line[0] for line in said.tables[1].rows if "region" in line[0]} == {
        f"region = {name} *" for name in shown
    }
    assert "moon" not in str(contents(data))


def test_a_few_large_cells_have_figures_and_made_up_ratings(db, tmp_path):
    design = "known = 1\nexamples = 1\n[arms.one]\npersona = ['sex']"
    text = battery.STUDY.format(data="", scale="[0, 100]", design=design)
    run = Inside(db, tmp_path, battery.people(), text)
    data = run.data()
    assert [row["cells"] for row in data.view("fidelity", "model = 'fake'")] == [2]
    # The prompt does not change with anyone's ratings.
    rows = run.bundle.inputs["rows"].with_columns(pl.col(battery.ITEMS) // 2)
    other = type(run.bundle)(run.bundle.prepared, run.bundle.inputs | {"rows": rows})
    assert sample_prompt(other, RareValues(other)) == data.sample_prompt
    assert [block.role for block in data.sample_prompt[1:]] == [
        "system", "user", "assistant", "user",
    ]  # fmt: skip


def test_a_query_on_people_or_on_a_new_table_is_refused(lonely):
    lonely.db.execute("create table store.tomorrow as from store.truths")
    data = lonely.data()
    for query in (
        "from answers",
        "from store.truths",
        "from store.units",
        "select parquet from store.inputs",
        "from outcomes($run)",
        "select count(*) from store.answers join store.waves using (run, unit)",
        "select count(*) from store.answers join metrics using (run, model)",
        "from store.tomorrow",
    ):
        with pytest.raises(NotPublic):
            data.rows(query)


def test_no_view_or_way_of_asking_shows_more(lonely):
    lonely.db.execute("alter table store.metrics add column if not exists note varchar")
    lonely.db.execute(f"update store.metrics set note = '{ONE_OFF}'")
    data = lonely.data()
    try:
        for name in (*views(), "store.runs", "store.variables", "store.answers", "store.members"):
            try:
                rows = data.rows(f"from {name} where run = $run")
            except NotPublic:
                continue
            assert not re.search("lighthouse|nonbinary", str(rows)), name
        renamed = "select distinct group_value as who from metrics where group_by = 'sex'"
        assert data.rows(renamed) == [{"who": "man"}]
        assert data.rows("select distinct note from store.metrics") == [{"note": KEPT_BACK}]
    finally:
        lonely.db.execute("alter table store.metrics drop column note")


def test_common_values_that_add_up_to_one_person_are_passed_over(db, tmp_path):
    """Men are the commonest sex, and clerks the commonest job, but only one man is a clerk."""
    people = eighty_one() | {
        "sex": ["man"] * 45 + ["woman"] * 36,
        "job": ["nurse", "cook"] * 22 + ["clerk"] * 36 + [ONE_OFF],
    }
    run = Inside(db, tmp_path, people, study('persona = ["sex", "job"]\nask = ["vote"]'))
    prompt = sample_prompt(run.bundle, RareValues(run.bundle))[-1].content
    assert re.match(r"Sex: (wo)?man\. When .* (nurse|cook|clerk)\.\n", prompt)
    assert not re.match(r"Sex: man.*clerk", prompt)


def test_an_error_that_quotes_a_prompt_is_kept_back(db, tmp_path):
    def answer(trial, _):
        return {"status": "failed"} if trial.number == 0 else {}

    run = Inside(db, tmp_path, eighty_one(), study(PLAIN), answer)
    error = f"400: cannot answer for a {ONE_OFF}"
    db.execute(f"update store.runs set reason = '{error}' where run = {run.run}")
    db.execute(
        f"""insert into store.calls by name select
            {run.run} as run, 'k' as key, 'fake' as model, 0 as trial, 'main' as arm, '1' as unit,
            'answer' as step, 1 as try, timestamp '2027-01-01' as sent_at, '[]' as prompt,
            '{error}' as error"""
    )
    assert error in " ".join(verdict(run, run.status(run.run)).cautions)
    data = run.data()
    shown = [data.status.summary(), *verdict(data.client, data.status).cautions]
    assert any("got no reply" in sentence for sentence in shown)
    assert ONE_OFF not in " ".join(shown)


QUESTIONS = ("q1", "q2", "q3")
ANY_STUDY = """
[data]
path = "people.csv"
[variables]
a = { values = { 1 = "a1", 2 = "a2", 3 = "a3" } }
b = { values = { 1 = "b1", 2 = "b2" } }
c = { values = { 1 = "c1" } }
q1 = { range = [0, 99] }
q2 = { range = [0, 99] }
q3 = { range = [0, 99] }
[design]
ask = ["q1", "q2", "q3"]
groups = ["a", "b", ["a", "b"]]
baselines = ["mean"]
[arms.one]
persona = ["c"]
[arms.two]
persona = ["b"]
"""


@st.composite
def surveys(draw):
    """Cells of awkward sizes, where 0 is missing. A few skip each question, or are refused."""
    sizes = draw(st.lists(st.sampled_from([0, 0, 1, 2, 5, 6, 9, 14]), min_size=12, max_size=12))
    a, b = np.repeat([*product(range(4), range(3)), (1, 1)], [*sizes, 12], axis=0).T
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    people = {"a": a, "b": b, "c": np.ones_like(a), "refused": rng.random(len(a)) < 0.04}
    for question, skipping in zip(QUESTIONS, (0, 0.03, 0.2), strict=True):
        people[question] = np.where(rng.random(len(a)) < skipping, -1, rng.integers(0, 99, len(a)))
    return people


# Each example settles a run, so shrinking one would take minutes.
@settings(max_examples=8, phases=[Phase.generate])
@given(surveys())
def test_no_small_group_can_be_had_by_subtracting_what_is_shown(db, tmp_path_factory, people):
    def answer(trial, _):
        return {"status": "refused"} if people["refused"][int(trial.unit[UNIT]) - 1] else {}

    data = Inside(db, tmp_path_factory.mktemp("any"), people, ANY_STUDY, answer).data()

    def members(row):
        inside = (people[row["question"]] >= 0) & (people["b" if row["arm"] == "two" else "c"] > 0)
        for variable, code in re.findall(r"([ab])(\d)", row["group_value"]):
            inside &= people[variable] == int(code)
        return inside

    for question in QUESTIONS:
        own = f"question = '{question}'"
        means = data.view("distributions", own, "model = 'fake'")
        # The sets below are the ones behind the figures.
        for row in means:
            usable = members(row) & ~people["refused"]
            assert row["truth"] == pytest.approx(people[question][usable].mean())
        assert ("one", "all") in {(row["arm"], row["group_by"]) for row in means}
        rows = [*means, *data.view("failures", own)]
        rows += data.view("metrics", own, "(group_by <> 'all' or model <> 'fake')")
        assert isolated(np.array([members(row) for row in rows])) is None
        for arm in {row["arm"] for row in means}:
            usable = [members(row) & ~people["refused"] for row in means if row["arm"] == arm]
            assert isolated(np.array(usable)) is None
