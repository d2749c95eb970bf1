"""The verdict on a study of individual answers."""

from doxa.verdict.cautions import cautions
from doxa.verdict.findings import findings
from doxa.verdict.parts import Results, Verdict
from doxa.verdict.scoreboard import scoreboard

SIMPLE = ("majority", "median", "mean", "random")
"""The baselines that know nothing of the unit, the hardest to beat first."""


def judge(results: Results) -> Verdict:
    tables, legend = scoreboard(results, minor=["random"])
    return Verdict(tables, legend, list(findings(results, SIMPLE)), list(cautions(results)))
