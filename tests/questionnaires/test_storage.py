"""A conversation's prompts are stored once, and read whole."""

from contextlib import closing

import orjson

from doxa.daemon.runs.threads import Threads
from doxa.sql import records
from doxa.sql.database import connect


def test_prompts_stay_whole_when_the_calls_that_held_their_start_are_deleted():
    turns = [{"role": "user", "content": f'Frage {n}: "größer" 😀 ]'} for n in range(40)]
    prompts = [orjson.dumps(turns[: n + 1]).decode() for n in range(40)]
    threads, rows = Threads(), []
    whose = {"model": "m", "trial": 0, "arm": "main", "unit": "1", "step": "s", "try": 1}
    # Each turn is sent twice, and only some of the second tries belong to the run that stays.
    for number, prompt in enumerate(prompts):
        for run in (1, 2 if number % 3 and number < 30 else 1):
            call = {"run": run, "key": str(number), "request": str(number), "sent_at": number}
            rows.append(whose | call | threads.columns(0, prompt))
    with closing(connect(None)) as db:
        records.append(db, "calls", rows)
        whole = db.sql("select prompt from calls order by sent_at")
        stored = db.sql("select sum(len(prompt)) + 1 from store.calls")
        assert [prompt for (prompt,) in whole.fetchall()] == sorted(prompts * 2, key=len)
        assert stored.fetchall() == [(len(prompts[-1]),)]
        records.delete_run(db, 1)
        assert whole.fetchall() == [(prompts[n],) for n in range(30) if n % 3]
        assert stored.fetchall() == [(len(prompts[29]),)]
