import json

import pyarrow.parquet as pq

from doxa.sql.catalog import views
from tests.tui.studies import SHOWN
from tests.tui.user import SMALL, monitor

ENDLESS = "select sum(hash(range)) from range(10_000_000_000_000)"


async def run(user, query):
    await user.paste(query)
    await user.press("ctrl+r")


async def test_queries_run_fail_and_are_remembered(finished):
    async with monitor(finished.doxa, finished.voters) as user:
        await user.press("4", "ctrl+r")
        await user.sees("baseline:majority main vote accuracy 0.7500")
        await run(user, "delete from store.runs")
        await user.sees("The query failed", "Give one query that only reads")
        await run(user, 'select "[/x]" from runs')
        await user.sees("The query failed", 'column "[/x]" not found')
        await run(user, "select text as \"[/b]\" from calls where text like '[/%' limit 1")
        await user.sees("[/b]", SHOWN[:30], "1 row,")
        await user.press("escape", "enter")
        await user.sees("Row 1", f"[/b] {SHOWN}")
    async with monitor(finished.doxa, size=SMALL) as user:
        await user.press("4")
        await user.choose("ctrl+o", "DELETE")
        await user.until(lambda: user.app.query_one("#editor").text == "delete from store.runs")


async def test_a_cancelled_query_ends_in_the_daemon(finished):
    async with monitor(finished.doxa) as user:
        await user.press("4")
        for _ in range(4):  # as many as the daemon runs at once
            await run(user, ENDLESS)
            await user.sees("Running…")
            await user.press("escape")
            await user.sees("The query was cancelled.")
        await run(user, "select 6 * 7 as answer")
        await user.sees(" 42", "1 row,")


async def test_the_views_are_listed_with_their_columns_and_meanings(finished):
    async with monitor(finished.doxa) as user:
        await user.press("4")
        await user.sees(*(f"▶ {name}" for name in views()))
        assert len(user.app.query_one("#catalog").root.children) == len(views())
        await user.paste("from conf")
        await user.press("u", "right")
        editor = user.app.query_one("#editor")
        assert editor.text == "from confusion"
        await user.paste("select ")
        await user.press("shift+tab", "down", "home", "right", "down", "down")
        await user.sees("study varchar The study's name.")
        await user.press("enter")
        assert editor.text == "select study" and editor.has_focus


async def test_an_export_has_every_row_and_asks_before_it_replaces(finished, tmp_path):
    async def export(name):
        await user.press("ctrl+s")
        await user.sees("Export 1,500 rows")
        await user.paste(str(tmp_path / name))
        await user.press("enter")

    (tmp_path / "a.csv").write_text("mine")
    async with monitor(finished.doxa) as user:
        await user.press("4", "ctrl+s")
        await user.sees("There is no result to export.")
        await run(user, "select range as n, '=1' as formula from range(1500)")
        await user.sees("the first 1,000 of 1,500 rows")
        await export("a.xls")
        await user.sees("File: end the name with .csv")
        await user.press("escape")
        await export("a.csv")
        await user.sees("Keep it (n)")
        await user.press("n")
        await export("a.json")
        await user.until((tmp_path / "a.json").exists)
        assert (tmp_path / "a.csv").read_text() == "mine"
        await export("a.csv")
        await user.sees("Keep it (n)")
        await user.press("y")
        await user.until(lambda: (tmp_path / "a.csv").read_text().endswith("1499,'=1\n"))
        await export("a.parquet")
        await user.until((tmp_path / "a.parquet").exists)
    rows = json.loads((tmp_path / "a.json").read_text())
    assert len(rows) == 1500 and pq.read_table(tmp_path / "a.parquet").to_pylist() == rows
