"""The presets and the manual's queries, through `doxa run`."""

import re
from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from doxa.studies.data.readers import read_table
from doxa.studies.init.from_preset import preset_study
from tests.data.files import KEYS, SAVERS, respondents, write_columns, write_gallup, write_images
from tests.hosted.server import Server

DOCS = Path(__file__).parents[2] / "docs"
RECORDED = "\n[models.m]\nrecorded = 'replies.csv'\n"


def run_preset(doxa, name, data, models, **keys):
    """Run a preset with some of its keys replaced, or removed by None."""
    text = preset_study(name, data, doxa.folder / "study.toml").text
    for key, value in keys.items():
        text = re.sub(rf"(?m)^{key} = .*$", "" if value is None else f"{key} = {value}", text)
    doxa("run", doxa.write(text + models))


def hosted(server):
    return f"\n[models.m]\napi = 'openai'\nmodel = 'any'\nbase_url = '{server.url}'\n"


def documented(doxa, page):
    queries = re.findall(r"```sql\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    return [doxa.sql(query) for query in queries]


def overall(doxa, model, metric):
    rows = doxa.sql(
        f"from metrics where model = '{model}' and metric = '{metric}' and group_by = 'all'"
    )
    return {(row["arm"], row["question"]): row["value"] for row in rows}


def test_one_survey_gives_the_same_metrics_however_it_is_saved(doxa):
    rows = respondents()
    replies = ["Left" if row[3] < 50_000 else "Right" for row in rows]
    units = [row[0] for row in rows]
    write_columns(doxa.folder / "replies.csv", unit=units, question=["vote"] * 60, text=replies)
    names = ["survey.sav", "survey.dta", "survey.xlsx", "decimal-commas.csv", "bom.csv"]
    names += ["windows.CSV", "title.csv"]
    design = "[design]\npersona = ['age', 'income']\nask = 'vote'\ngroups = ['region', 'income']"
    for name in names:
        SAVERS[name](doxa.folder / name, rows)
        data = f"name = '{name}'\n[data]\npath = '{name}'\nid = 'id'\nweight = 'weight'\n"
        doxa("run", doxa.write(f"{data}{KEYS}{design}\nbaselines = 'majority'{RECORDED}"))
    first, *others = (
        doxa.sql(
            f"""select model, group_by, group_value, metric, n, round(value, 9), round(low, 9)
            from metrics where study = '{name}' order by all"""
        )
        for name in names
    )
    assert len(first) > 50
    assert all(other == first for other in others)


def test_the_social_prediction_tables(doxa):
    def answer(asked):
        return "A" if "a woman" in asked.messages[-1][1] else "B"

    data = write_gallup(doxa.folder / "gallup.dta")
    with Server(answer=answer) as server:
        keys = {"style": "'interview'", "answer": "'text'\ncounterbalance = false", "sample": 12}
        keys["groups"] = "[]\nbaselines = ['random']"
        run_preset(doxa, "gallup-profile", data, hosted(server), **keys)
    aucs, shares = documented(doxa, "social-prediction.md")
    high = ["AL", "CE1", "CE2", "CE3", "EC1", "EC2", "IA", "SL1", "SL2"]
    low2high = [row for row in aucs if row["arm"] == "low2high"]
    assert [(row["examples"], row["model"]) for row in low2high] == [
        (examples, model) for examples in (0, 2, 4) for model in ("baseline:random", "m")
    ]
    assert set(high) < set(low2high[0]) and len(low2high[0]) == 3 + len(high) + 7
    by_topic = {
        row["arm"].removeprefix("high2high:"): row
        for row in aucs
        if ":" in row["arm"] and (row["model"], row["examples"]) == ("m", 0)
    }
    assert len(by_topic) == 5
    assert by_topic["economy"]["EC1"] is None  # the same topic
    assert by_topic["internet"]["AL"] is None  # never asked together
    assert by_topic["economy"]["CE1"] is not None
    assert sum(row["truth"] for row in shares) == pytest.approx(len(high), abs=0.01)
    said = doxa.sql(
        """select truth = 'yes' as truth, answer = 'yes' as answer from answers
        where model = 'm' and arm = 'low2high' and examples = 0 and question = 'CE1'"""
    )
    auc = roc_auc_score(*zip(*(row.values() for row in said), strict=True))
    assert low2high[1]["CE1"] == pytest.approx(100 * auc, abs=0.005)


def test_the_image_tables(doxa):
    def answer(asked):
        if "How old" in asked.prompt:
            return "about 30" if "Notes" in asked.prompt else "40"
        return "female" if "Which gender" in asked.prompt else "White"

    write_images(doxa.folder / "faces", [f"{20 + 2 * n}_{n % 2}_{n % 3}_1.jpg" for n in range(6)])
    with Server(answer=answer) as server:
        run_preset(doxa, "utkface", doxa.folder / "faces", hosted(server), fallback=None)
    scores, effect = (
        [row for row in table if row["model"] == "m"] for table in documented(doxa, "images.md")
    )
    assert [(row["arm"], row["age mae"]) for row in scores] == [("plain", 15), ("chain", 5)]
    assert [row["gender accuracy"] for row in scores] == [0.5, 0.5]
    assert (effect[0]["question"], effect[0]["difference"]) == ("age", -10)
    taken_for = "select sum(answers) from confusion where model = 'm' and answer = 'White'"
    assert doxa.value(f"{taken_for} and group_by = 'all' and not with_fallback") == 2 * 6


def test_the_anes_vote_and_its_shortcuts(doxa, reference):
    argyle = reference / "argyle/full_results_2016_2.csv"
    columns = {"V160001_orig": "unit", "p_clinton": "Hillary Clinton", "p_trump": "Donald Trump"}
    replies = read_table(argyle).select(list(columns)).rename(columns)
    replies = replies.unpivot(index="unit", variable_name="option", value_name="probability")
    replies.with_columns(question=pl.lit("vote")).write_csv(doxa.folder / "replies.csv")
    run_preset(doxa, "anes-vote", argyle, RECORDED)
    rows = doxa.sql("from associations where b = 'vote'")
    found = {row["a"]: round(row["cramers_v"], 4) for row in rows}
    assert (found["party"], found["ideology"], found["race"]) == (0.8216, 0.7305, 0.3435)
    assert {row["a"] for row in rows if row["shortcut"]} == {"party", "ideology"}
    assert overall(doxa, "m", "accuracy")["main", "vote"] == pytest.approx(0.8670, abs=5e-5)
    forest = overall(doxa, "baseline:forest", "accuracy")
    # The paper's figures are from a tenth of the voters, so they have this much sampling error.
    for arm, paper in (("main", 0.903), ("no_shortcuts", 0.692)):
        assert abs(forest[arm, "vote"] - paper) < 1.96 * (paper * (1 - paper) / 261) ** 0.5


def test_facellm_scores_what_its_authors_publish(doxa, reference):
    labels = read_table(reference / "replies/train_labels_inferred_only.csv")
    labels.rename({"image_id": "file"}).write_csv(doxa.folder / "labels.csv")
    replies = read_table(reference / "replies/facellm_3k.csv").rename({"image_id": "unit"})
    replies.unpivot(
        ["age", "gender"], index="unit", variable_name="question", value_name="text"
    ).write_csv(doxa.folder / "replies.csv")
    keys = {"sample": None, "fallback": None, "chain": None, "ask": "['age', 'gender']"}
    run_preset(doxa, "fairface", doxa.folder / "labels.csv", RECORDED, **keys)
    accuracy = overall(doxa, "m", "accuracy")
    assert [round(accuracy["plain", name], 4) for name in ("gender", "age")] == [0.8829, 0.2925]
    assert overall(doxa, "m", "answer_rate")["plain", "age"] == 1
