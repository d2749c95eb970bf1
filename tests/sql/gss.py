"""Standard errors on the General Social Survey, from Doxa and from R's `survey` package."""

import io
import shutil
import subprocess

import polars as pl

from tests.sql.runs import add_run, rows

GROUPS = ("race", "relig")
SCRIPT = """
suppressMessages(library(survey))
options(survey.lonely.psu = "adjust")
people <- read.csv(file("stdin"))
design <- svydesign(~vpsu, strata = ~vstrat, weights = ~wtssall, nest = TRUE, data = people)
cat("group_by,group_value,metric,r_value,r_se\\n")
for (by in c("all", "race", "relig")) for (group in unique(na.omit(people[[by]]))) {
  domain <- design[which(people[[by]] == group & people$year == 2018), ]
  favour <- subset(domain, !is.na(gunlaw))
  aged <- subset(domain, !is.na(age))
  if (nrow(favour) < 2) next
  cells <- svymean(~I(1 * (gunlaw == said)) + I(1 * (gunlaw == 1)) + I(1 * (said == 1)), favour)
  names(cells) <- c("agree", "a", "b")
  kappa <- quote(1 - (1 - agree) / (1 - a * b - (1 - a) * (1 - b)))
  figures <- list(
    accuracy = svymean(~I(1 * (gunlaw == said)), favour),
    kappa = svycontrast(cells, kappa),
    mae = svymean(~I(abs(guess - age)), aged)
  )
  for (name in names(figures)) {
    figure <- figures[[name]]
    cat(sprintf("%s,%s,%s,%.15g,%.15g\\n", by, group, name, coef(figure), SE(figure)))
  }
}
"""


def has_survey_package():
    command = ["Rscript", "-e", "find.package('survey')"]
    return shutil.which("Rscript") and subprocess.run(command, capture_output=True).returncode == 0


def beside_r(db, reference):
    """One row per subgroup of the 2018 respondents and metric, with both programs' figures."""
    data = pl.read_csv(reference / "gss/gss_2016_2018_extract.csv", infer_schema_length=None)
    # Leaves one stratum with a single cluster.
    data = data.filter((pl.col("vstrat") != pl.col("vstrat").max()) | (pl.col("vpsu") == 1))
    data = data.with_columns(
        all=pl.lit("all"),
        said=1 + (pl.col("polviews").fill_null(4) > 4).cast(pl.Int64),
        guess=60 - 6 * pl.col("marital").fill_null(3),
    )
    printed = subprocess.check_output(["Rscript", "-e", SCRIPT], input=data.write_csv().encode())
    expected = pl.read_csv(io.BytesIO(printed), null_values="NaN")
    run = _add_year(db, data)
    found = pl.concat(rows(db, "metrics", run, group_by=name) for name in ("all", *GROUPS))
    return expected.join(found, on=["group_by", "group_value", "metric"], how="left")


def _add_year(db, data):
    data = data.with_columns(
        pl.col("gunlaw", "said").cast(pl.String),
        weight="wtssall",
        stratum="vstrat",
        cluster=pl.col("vstrat") * 10 + pl.col("vpsu"),
    )
    strata = data.group_by("stratum").agg(clusters=pl.col("cluster").n_unique())
    people = data.filter(year=2018).with_row_index("unit")
    answers = [
        people.select("unit", question=pl.lit("gunlaw"), answer="said"),
        people.select("unit", question=pl.lit("age"), value="guess"),
    ]
    options = {"gunlaw": ["1", "2"], "age": None}
    answers = pl.concat(answers, how="diagonal")
    return add_run(db, people, answers, options=options, groups=GROUPS, strata=strata)
