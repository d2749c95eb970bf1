"""What the sections of a report choose to show, and under which name."""

import pytest

from doxa.report.charts import MAX_LABELS
from doxa.report.sections.diagonal import MAX_POINTS, thinned
from doxa.sql.database import connect
from doxa.studies.tasks.predict.report_scores import by_question
from doxa.verdict import brief_verdict, verdict
from tests.report.inside import Inside
from tests.report.test_leaks import PLAIN, eighty_one, study


@pytest.fixture(scope="module")
def stated(tmp_path_factory):
    """Probabilities in an arm that asks for text, as a recorded model may have."""
    answer = {"answer": "left", "probabilities": [0.7, 0.3]}
    with connect(None) as db:
        folder = tmp_path_factory.mktemp("stated")
        yield Inside(db, folder, eighty_one(), study(PLAIN), lambda *_: answer)


def test_scores_are_named_after_what_the_model_gave_and_not_what_was_asked(stated):
    assert stated.bundle.task.arms["main"].answer == "text"
    (table,) = by_question(stated.data())
    assert table.title.endswith("from probabilities")


def test_the_brief_verdict_is_that_part_of_the_whole(stated):
    status = stated.status(stated.run)
    whole = verdict(stated, status)
    assert whole.tables
    assert brief_verdict(stated, status)._replace(legend=whole.legend) == whole.brief()


def test_a_crowded_diagonal_keeps_the_furthest_off_and_some_that_are_right():
    size = 10 * MAX_POINTS
    misses = [
        row["predicted"] for row in thinned([{"truth": 0, "predicted": n} for n in range(size)])
    ]
    assert len(misses) <= MAX_POINTS + MAX_LABELS
    assert misses[:MAX_LABELS] == list(range(size - 1, size - 1 - MAX_LABELS, -1))
    assert misses[-1] < 10
