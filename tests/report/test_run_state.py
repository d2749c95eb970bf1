"""What a verdict says first, of the run itself. A report says the same."""

import pytest

from doxa.sql.database import connect
from doxa.verdict import verdict
from tests.report.inside import Inside
from tests.report.test_leaks import PLAIN, eighty_one, study

STATUSES = {0: "truncated", 1: "truncated", 2: "missing"}
STORED = """
    insert into store.calls by name
    select *, 'fake' as model, 0 as trial, 'main' as arm, '1' as unit, 'answer' as step, 1 as try,
        timestamp '2027-01-01' + to_days(run) as sent_at, '[]' as prompt
    from (values (0, 'a', 'a', 'old'), (1, 'a2', 'a', 'new'), (0, 'b', 'b', 'old'))
        as sent (run, key, request, served_model);
    insert into store.links by name
    select *, 1 as run, 'fake' as model, role as step, 1 as try
    from (values (0, 'a2', 'answer'), (1, 'b', 'answer'), (2, 'b', 'answer'), (2, 'c', 'reader'))
        as used (trial, key, role);
    insert into store.setbacks by name
    from (values (1, 'forest', 'No memory.'), (1, null, 'No disk.')) as t (run, baseline, cause);
    update store.models set planned = planned + 3 where model = 'fake';
"""


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    def answer(trial, _):
        return {"status": STATUSES.get(trial.number, "ok")}

    with connect(None) as db:
        run = Inside(db, tmp_path_factory.mktemp("state"), eighty_one(), study(PLAIN), answer)
        db.execute(STORED)
        data = run.data()
        yield verdict(run, run.status(1)).cautions, verdict(data.client, data.status).cautions


@pytest.mark.parametrize(
    "words",
    [
        "mix 2 served models: 2 from old and 1 from new",
        "fake now serves new, where earlier runs had old. So this run asked again in 1 request",
        "provisional, with 3 trials still to ask",
        "a random sample of 81 units for fake",
        "The baseline forest is missing",
        "The figures could not be brought up to date",
        "2 trials of fake reached the output cap",
        "lacks 1 of 81 answers, to vote (1)",
        "The reader could not be reached for 1 trial of fake",
    ],
)
def test_each_trouble_is_named_once(troubled, words):
    for cautions in troubled:
        assert sum(words in caution for caution in cautions) == 1, cautions
