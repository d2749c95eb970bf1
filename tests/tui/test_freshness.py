import pytest

from doxa.tui.results.figures import Freshness
from doxa.tui.results.scores import freshness_line


@pytest.mark.parametrize(
    ("freshness", "shown"),
    [
        (
            Freshness(True, 988, 78, 78, 5000, False),
            "provisional, from 78 of 5,000 units, as of 12 s ago",
        ),
        (
            Freshness(True, 700, 0, 40, 50, False),
            "provisional, from 0 to 40 of 50 units, as of 5 min ago",
        ),
        (Freshness(True, None, None, None, 0, False), "provisional"),
        (Freshness(False, None, None, None, 50, True), "▲ updating failed"),
        (Freshness(True, 988, 0, 0, 50, False), ""),
        (Freshness(False, 988, 50, 50, 50, False), ""),
    ],
)
def test_the_line_says_what_figures_rest_on_and_how_old_they_are(freshness, shown):
    assert freshness_line(freshness, now=1000).plain == shown
