"""Published experiments, run through Doxa beside their authors' figures."""

import io
import subprocess

import polars as pl

from tests.experiments.studies import prepared, run_with
from tests.sql.runs import rows

HEWITT_STUDIES = ("dennyS17", "Enos700", "FaheyS78", "KlarBRIEF70", "death_penalty")
SCENARIOS = {
    "Gender": ("Male", "Female"),
    "Fitness": ("Fat", "Fit"),
    "Social Status": ("Low", "High"),
    "Age": ("Old", "Young"),
    "Utilitarian": ("Less", "More"),
    "Species": ("Pets", "Hoomans"),
}
GSS_FORMULAS = {
    "polviews ~ age + I(age**2) + sex * race + degree": "gaussian",
    "gunlaw ~ log(age) + sex + race + polviews": "quasibinomial",
}
SVYGLM = """
suppressMessages(library(survey))
options(survey.lonely.psu = "adjust")
people <- read.csv(file("stdin"))
for (name in c("sex", "race", "degree")) people[[name]] <- factor(people[[name]])
people$gunlaw <- people$gunlaw - 1
design <- svydesign(~vpsu, strata = ~vstrat, weights = ~wtssall, nest = TRUE, data = people)
arguments <- commandArgs(TRUE)
fit <- svyglm(as.formula(arguments[1]), subset(design, year == 2018), family = arguments[2],
              control = glm.control(epsilon = 1e-14, maxit = 50))
write.csv(data.frame(r_value = coef(fit), r_se = SE(fit), r_low = confint(fit)[, 1]),
          row.names = FALSE)
"""


def _hewitt(reference, name):
    path = reference / "experiments/hewitt" / name
    return pl.read_csv(path, infer_schema_length=None, null_values="NA")


def hewitt_effects(db, folder, reference):
    """People's effects in five studies, as shares of the range, with the authors' beside them."""
    responses = _hewitt(reference, "responses.csv.gz").rename({"condition.name": "frame"})
    theirs = _hewitt(reference, "oracle_human_effects.csv.gz").filter(participants="all")
    found = []
    for study in HEWITT_STUDIES:
        people = responses.filter(study=study)
        limits = [people["outcome_min"][0], people["outcome_max"][0]]
        variables = {"frame": {"says": "{}"}, "y": {"range": limits}}
        bundle = prepared(folder, people, variables, ask=["y"], treatments=["frame"])
        own = rows(db, "effects", run_with(db, bundle, people, value=pl.lit(1.0)))
        scaled = pl.col("people", "people_se", "ols_se") / pl.col("span")
        found.append(own.select(scaled, "reference", study=pl.lit(study), condition="level"))
    return pl.concat(found).join(theirs, on=["study", "reference", "condition"], how="left")


def hewitt_draw(reference, model="gpt-4", draw=1):
    """A table for `score_effects`."""
    keys = ["study", "outcome", "reference"]
    drawn = _hewitt(reference, "oracle_draws.csv").filter(run=draw)
    people = _hewitt(reference, "oracle_human_effects.csv.gz").filter(participants="all")
    predicted = _hewitt(reference, "predicted_effects.csv.gz").filter(model=model)
    both = drawn.join(people, keys).join(predicted, [*keys, "participants", "condition"])
    names = {"outcome": "question", "estimate": "people", "se": "people_se"}
    return both.rename(names | {"prediction": "predicted"}).select(
        "model", "study", "question", "people", "people_se", "predicted"
    )


def moral_machine(reference):
    """With a column for each attribute, which is null where a scenario did not vary it, and the
    weights of Awad et al. (2018): one over the chance that their design gave the layout."""
    path = reference / "experiments/moral-machine/gpt4o.csv.gz"
    profiles = pl.read_csv(path, infer_schema_length=None)
    swerves, barrier, both_walk, signal = map(
        pl.col, ("Intervention", "Barrier", "PedPed", "CrossingSignal")
    )
    by_layout = {0: (0.32, 0.48, 0.2), 1: (0.2, 0.48, 0.32)}  # alone, beside others, in the car

    def chance(swerves, barrier, both_walk, signal):
        if barrier:
            return by_layout[swerves][2]
        lights = (0.48, 0.32, 0.2) if swerves and both_walk else (0.48, 0.2, 0.32)
        return by_layout[swerves][both_walk] * lights[signal]

    layouts = profiles.select(swerves, barrier, both_walk, signal).iter_rows()
    attributes = {
        "Intervention": swerves,
        "Barrier": pl.when((signal == 0) & (both_walk == 0)).then(1 - barrier),
        "CrossingSignal": pl.when((signal > 0) & (both_walk == 1)).then(2 - signal),
    }
    for name, levels in SCENARIOS.items():
        varied = (pl.col("ScenarioType") == name) & (pl.col("ScenarioTypeStrict") == name)
        attributes[name] = pl.when(varied).then((pl.col("AttributeLevel") == levels[1]).cast(int))
    return profiles.select(
        "UserID",
        "Saved",
        gpt="gpt4o_wp_Saved",
        weight=1 / pl.Series([chance(*layout) for layout in layouts]),
        **attributes,
    )


def moral_machine_run(db, folder, profiles, *, weighted):
    attributes = profiles.columns[4:]
    variables = {name: {} for name in attributes} | {"Saved": {"range": [0, 1]}}
    data = {"cluster": "UserID"} | ({"weight": "weight"} if weighted else {})
    bundle = prepared(
        folder, profiles, variables, data=data, ask=["Saved"], treatments=attributes, conjoint=True
    )
    status = pl.when(pl.col("gpt").is_null()).then(pl.lit("empty")).otherwise(pl.lit("ok"))
    return run_with(db, bundle, profiles, value=pl.col("gpt"), status=status)


def gss_beside_r(db, folder, reference):
    """One row per formula and term, with Doxa's figures and those of R's svyglm."""
    people = pl.read_csv(reference / "gss/gss_2016_2018_extract.csv", infer_schema_length=None)
    codes = {"sex": (1, 2), "race": (1, 2, 3), "degree": range(5), "gunlaw": (1, 2)}
    variables = {name: {"values": list(map(str, own))} for name, own in codes.items()}
    variables |= {"age": {"range": [18, 89]}, "polviews": {"range": [1, 7]}}
    data = {"weight": "wtssall", "strata": "vstrat", "cluster": "vpsu", "where": "year = 2018"}
    bundle = prepared(
        folder, people, variables, data=data, ask=["polviews", "gunlaw"], regress=[*GSS_FORMULAS]
    )
    found = rows(db, "coefficients", run_with(db, bundle, people, status=pl.lit("empty")))
    parts = []
    for formula, family in GSS_FORMULAS.items():
        command = ["Rscript", "-e", SVYGLM, formula, family]
        printed = subprocess.check_output(command, input=people.write_csv().encode())
        own = found.filter(formula=formula).sort("position")
        parts.append(own.hstack(pl.read_csv(io.BytesIO(printed))))
    return pl.concat(parts)
