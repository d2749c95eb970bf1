"""The verdict on a study of individual answers."""

from doxa.verdict.cautions import cautions
from doxa.verdict.findings import findings
from doxa.verdict.parts import Results, Verdict
from doxa.verdict.scoreboard import scoreboard


def judge(results: Results) -> Verdict:
    tables, legend = scoreboard(results)
    return Verdict(tables, legend, list(findings(results)), list(cautions(results)))
