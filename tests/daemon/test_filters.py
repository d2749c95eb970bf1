"""Prompts that a service's content filter blocks, from the study to the views."""

import pytest

from doxa.daemon.runs.filtering import MOST_BLOCKED
from tests.hosted.study import write_study


@pytest.mark.parametrize("batch", [False, True])
def test_blocked_prompts_are_refusals_only_if_others_get_through(doxa, server, batch):
    def study(voters, **model):
        return write_study(
            doxa, server.url, voters, design={"answer": "text"}, batch=batch, **model
        )

    server.fault = lambda asked: "filtered"
    for voters, model in ((3, "few"), (300, "many")):
        doxa("run", study(voters, model=model), code=1)
        status = doxa.client.status(None)
        assert (status.status, "The prompt was filtered" in status.reason) == ("paused", True)
    assert batch or len(server.log) <= 3 + MOST_BLOCKED + 1
    assert doxa.sql("from answers") == doxa.sql("from calls where error is null") == []

    server.log.clear()
    server.fault = lambda asked: "filtered" if len(server.log) <= 40 else None
    doxa("resume")
    counts = doxa.sql("select status, count(*) as n from answers group by all order by all")
    assert counts == [{"status": "ok", "n": 260}, {"status": "refused", "n": 40}]
    assert doxa.value("select max(text) from calls where finish = 'refusal'") == ""
    unexplained = """from calls as refusal anti join (from calls where error like '%was filtered%')
        using (run, trial, sent_at) where refusal.finish = 'refusal'"""
    assert doxa.sql(unexplained) == []

    # An edit whose only new prompt is blocked has the stored replies to show that others are not.
    server.fault = lambda asked: None if "OK" in asked.prompt else "filtered"
    doxa("run", study(301, model="many"))
    assert doxa.value("select count(*) from answers where run = 3 and status = 'refused'") > 0
