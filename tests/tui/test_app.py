import subprocess
import sys

from doxa.tui.app import GENERAL
from doxa.tui.dialogs.notices import described
from doxa.tui.runs.controls import STEERING
from tests.hosted.study import write_study
from tests.tui.terminal import Terminal
from tests.tui.user import SMALL, finish, monitor

HOLD = "import duckdb, sys; db = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"


async def test_help_and_the_palette_offer_the_keys(finished):
    async with monitor(finished.doxa, finished.scored) as user:
        pages = user.app.pages.values()
        keys = [*GENERAL, *STEERING, *(key for page in pages for key in page.BINDINGS)]
        await user.press("?")
        await user.sees(*(key.tooltip for key in described(keys)))
        await user.press("escape", "ctrl+p")
        await user.paste("replies")
        await user.sees("Go to the page Replies (3)")
        await user.press("enter")
        await user.sees("Replies, the latest first")
        await user.press("ctrl+p")
        await user.paste("subgroup")
        await user.sees("Show one subgroup only (g)")
        await user.press("enter")
        await user.sees("region = north")


async def test_the_mouse_chooses_pages_and_runs(finished):
    async with monitor(finished.doxa, size=SMALL) as user:
        await user.sees("faces")
        row = next(y for y, line in enumerate(user.lines) if "ratings" in line)
        await user.pilot.click(offset=(10, row))
        await user.sees(f"Run {finished.ratings}:")
        await user.pilot.click(offset=(user.lines[0].index("Replies"), 0))
        await user.sees("Replies, the latest first")
        await user.pilot.click("#replies #status")
        await user.sees("unusable")


async def test_plots_survive_any_size_and_a_change_of_theme(finished):
    async with monitor(finished.doxa, finished.ratings) as user:
        await user.press("2", "v", "d")
        assert not user.app.current_theme.dark
        for run, title in (
            (finished.ratings, "Fidelity"),
            (finished.faces, "Means"),
            (finished.voters, "Shares"),
        ):
            await user.choose("o", f"#{run} ")
            await user.sees(title)
            for size in ((20, 6), (1, 1), SMALL):
                await user.pilot.resize_terminal(*size)
            await user.sees(title)


async def test_a_database_that_another_program_holds_is_named_and_waited_for(doxa, server):
    finish(doxa, write_study(doxa, server.url, 4))
    doxa.client.stop()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, doxa.home.database], **pipes) as holder:  # noqa: ASYNC220
        holder.stdout.readline()
        async with monitor(doxa) as user:
            await user.sees(f"{holder.pid})")
            assert "no runs yet" not in user.screen
            holder.stdin.close()
            await user.sees("4/4")
            await user.sees_no("Close it there.")


def test_the_command_runs_in_a_terminal_and_quits_during_a_query(finished):
    with Terminal(finished.doxa, "faces", "--light") as terminal:
        terminal.expect(f"Run {finished.faces}: faces")
        terminal.press("4", "Query")
        terminal.press(" limit (select min(hash(range)) from range(9999999999999))", "9999))")
        terminal.press("\x12", "Running")
        assert terminal.quit() == 0
    assert "needs a terminal" in finished.doxa("tui", code=2, stdin=subprocess.DEVNULL).stderr


def test_a_key_typed_right_after_an_arrow_means_the_new_run(finished):
    with Terminal(finished.doxa, finished.faces) as terminal:
        terminal.expect(f"Run {finished.faces}: faces")
        terminal.press("\x1b[Bt", f"Run {finished.scored} has nothing to retry.")
