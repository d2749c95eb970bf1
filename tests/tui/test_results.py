import re

import pytest

from doxa.text import interval
from tests.tui.user import SMALL, monitor

OPENING = {
    "voters": ["does not answer like these people", "Shares of the answers: everyone", "Trump "],
    "ratings": ["hosted "],
}
"""What a small terminal shows at first."""


def figure(doxa, run, **where):
    tests = " and ".join(f"{column} = '{value}'" for column, value in where.items())
    (row,) = doxa.sql(f"select value, low, high from metrics where run = {run} and {tests}")
    return interval(*row.values())


def has_curve(user):
    return re.search("[\u2801-\u28ff]{3}", user.screen)


async def test_headlines_stand_beside_baselines_and_the_plot_follows_the_subgroup(finished):
    doxa, run = finished.doxa, finished.voters
    accuracy = {"metric": "accuracy", "model": "hosted"}
    south = figure(doxa, run, **accuracy, group_value="south")
    async with monitor(doxa, run, (200, 50)) as user:
        await user.press("enter")
        await user.sees(
            f"hosted {figure(doxa, run, **accuracy, group_value='all')}",
            "baseline:majority 0.623 ",
            f"▲ region = south 40 +49 Clinton {south} 0.500",
            "Shares of the answers: everyone",
        )
        await user.press("v", "down")  # those for whom it fails come first
        await user.sees("Shares of the answers: region = south")
        await user.finds(r"Clinton █+▓+░+ 51% \[\d+%, \d+%\].*\n.* █+▓* 100% \[\d+%, 100%\] \+49")
        await user.press("c")
        await user.sees(
            "Confusion matrix: region = south", "Clinton 100% · · 20", "Trump 95% · 5% 20"
        )
        await user.choose("m", "other")
        await user.sees("model other", "region = south", "Clinton · 100% · 20")


async def test_the_best_models_card_opens_the_page_with_its_grades_in_colour(finished):
    async with monitor(finished.doxa, finished.short, (160, 100)) as user:
        await user.press("2")
        await user.sees("m model best", "Ranking of 4", "vote (n = ", "Shares differ")
        parts = ["best does not", "Ranking of 4", "Take care", "│ a does not", "vote (n = "]
        places = [user.screen.index(part) for part in parts]
        assert places == sorted(places)
        shown = user.app.query_one("#verdict Static").content
        styled = {(shown.plain[span.start : span.end], span.style) for span in shown.spans}
        assert ("differ", "bold $text-error") in styled


async def test_values_go_by_their_short_names(finished):
    async with monitor(finished.doxa, finished.short) as user:
        await user.press("2")
        await user.sees("Southerners 40 +49 HRC", "region = north")
        await user.press("v", "down")
        await user.sees("Shares of the answers: Southerners", "HRC █")
        await user.press("c")
        await user.sees("HRC Trump unusable", "HRC 100% · · 20")
        await user.press("3")
        await user.until(lambda: len(user.app.query_one("#subgroup")._labels) > 1)
        await user.choose("g", "Southerners")
        await user.sees("subgroup Southerners")


async def test_probabilities_are_judged_by_their_brier_score_in_each_arm(finished):
    async with monitor(finished.doxa, finished.scored) as user:
        await user.press("2")
        await user.sees("Brier score [95%]", "arm full", "70% [70%, 70%] -5 points")
        await user.choose("a", "ageless")
        await user.sees("a arm ageless")
        ageless = "select condition from conditions where arm = 'ageless'"
        condition = finished.doxa.value(f"{ageless} and run = {finished.scored}")
        await user.until(lambda: user.app.page._figures.case.condition == condition)


async def test_images_show_a_confusion_matrix_and_means(finished):
    async with monitor(finished.doxa, finished.faces) as user:
        await user.press("2")
        await user.sees("Means by subgroup", "mean error [95%]", "* everyone 8 6.500 [")
        await user.finds(r"people 23.50 \[.*model 30.00 \[")
        await user.until(lambda: has_curve(user))
        await user.choose("n", "gender")
        await user.sees("Confusion matrix: everyone", " male · 100% 4", "female · 100% 4")


async def test_ratings_show_fidelity_curves(finished):
    doxa, run = finished.doxa, finished.ratings
    point = {"model": "hosted", "metric": "mae", "question": "all", "group_value": "male"}
    async with monitor(doxa, run) as user:
        await user.press("2")
        await user.sees("Fidelity: everyone", "━ 0 examples ━ 2 examples", "━ noise floor")
        await user.until(lambda: has_curve(user))
        curves = user.app.query_one("Curves").chart.series
        errors = doxa.sql(
            f"""select known, error from fidelity where run = {run} and model = 'hosted'
            and group_by = 'all' and examples = 2 order by known"""
        )
        assert curves[1].points == [tuple(row.values()) for row in errors]
        await user.choose("a", "2 known, 2 examples")
        await user.sees(f"sex = male 9 {figure(doxa, run, **point, known=2, examples=2)}")


@pytest.mark.parametrize("task", ["voters", "ratings"])
async def test_a_small_terminal_goes_round_the_views(finished, task):
    async with monitor(finished.doxa, getattr(finished, task), SMALL, light=True) as user:
        await user.press("2")
        await user.sees("Verdict", *OPENING[task])
        assert "Subgroups" not in user.screen
        await user.press("v")
        await user.sees("Subgroups", ": everyone")
        await user.press("v")
        await user.sees_no("Subgroups")
        await user.sees(": everyone")
        await user.press("v")
        await user.sees("Verdict")
