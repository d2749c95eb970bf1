"""Studies that nothing was tuned on: the Financial Well-Being Survey, and its own wording."""

import json

import polars as pl

from benchmarks.local_runs import reference_data
from tests.surveys import table

PERSONA = [
    "PPGENDER", "PPMSACAT", "HOUSING", "PPETHM", "PPREG4", "PPEDUC", "PPMARIT", "HEALTH",
    "DISTRESS", "agecat", "EMPLOY", "PPINCIMP",
]  # fmt: skip
GROUPS = PERSONA[3:7]
DEMOGRAPHICS = ["agecat", "PPGENDER", "PPETHM", "PPEDUC", "PPINCIMP", "PPMARIT"]
QUESTIONS = ["ENDSMEET", "ABSORBSHOCK", "FINGOALS", "SAVEHABIT"]
ROWS = 6394
ITEMS = ["SWB_1", "SWB_2", "SWB_3", "SAVEHABIT", "HOUSESAT"]
TWELFTHS = {f"{low} to {low + 6}": [low, low + 6] for low in range(14, 98, 7)}


def write_data(folder, rows):
    """The survey's rows, repeated as often as it takes, and a treatment that does nothing."""
    survey = pl.read_csv(reference_data() / "cfpb" / "nfwbs_2016_demo.csv").drop("PUF_ID")
    survey = pl.concat([survey] * -(-rows // len(survey))).head(rows)
    survey.with_columns(frame=pl.int_range(rows) % 2).write_csv(folder / "survey.csv")


def predict_study(model, design=(), **data):
    """Personas of twelve sentences, and questions of twelve, four and two options."""
    asked = ["ABSORBSHOCK", "FINGOALS"]
    question = "What is your financial well-being score?"
    return (
        table("data", path="survey.csv", weight="finalwt", **data)
        + "".join(_variable(name) for name in PERSONA + asked)
        + table("variables.score", column="FWBscore", bands=TWELFTHS, question=question)
        + table("design", persona=PERSONA, ask=["score", *asked], groups=GROUPS, **dict(design))
        + model
    )


def usual_study(model, design=(), **data):
    """Personas of six sentences, and questions of three, four, two and six options."""
    return (
        table("data", path="survey.csv", weight="finalwt", **data)
        + "".join(map(_variable, DEMOGRAPHICS + QUESTIONS))
        + table("design", **{"persona": DEMOGRAPHICS, "ask": QUESTIONS, **dict(design)})
        + model
    )


def precision_study(model):
    return 'vary = "standard"\n' + usual_study(model, {"precision": 0.05, "groups": ["PPETHM"]})


def experiment_study(model):
    design = {"ask": ["FINGOALS"], "treatments": ["frame"], "regress": ["FINGOALS ~ PPEDUC"]}
    shows = {"control": "", "news": "Prices are expected to rise next year."}
    return usual_study(model, design) + table(
        "variables.frame", values={"0": "control", "1": "news"}, shows=shows
    )


def forecast_study(model, **data):
    """Four answered questions and a new one, in a conversation."""
    design = {"ask": [*QUESTIONS, "loan"], "together": "conversation"}
    return usual_study(model, design, **data) + table(
        "variables.loan", new=True, values=["Yes", "No"], question="Would you lend to a friend?"
    )


def ratings_study(model, **data):
    persona = PERSONA[:6]
    return (
        'task = "ratings"\n'
        + table("data", path="survey.csv", weight="finalwt", **data)
        + "".join(map(_variable, persona))
        + "".join(table(f"variables.{name}", range=[1, 7]) for name in ITEMS)
        + table("design", persona=persona, ask=ITEMS, known=[0, 2], examples=[0, 2])
        + model
    )


def _variable(name):
    codebook = reference_data() / "cfpb" / "nfwbs_2016_demo_codebook.json"
    entry = json.loads(codebook.read_text())[name]
    return table(f"variables.{name}", values=entry["values"], question=entry["question"])
