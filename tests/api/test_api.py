"""The Python API, in a script and in a real Jupyter kernel."""

import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from jupyter_client.manager import start_new_kernel

import doxa as library
from tests.hosted.server import Server
from tests.report.studies import SCRIPT, guess, hosted, write_predict

DOCS = Path(__file__).parents[2] / "docs" / "python.md"
COSTLY = "price = { input = 1e5, output = 1e5 }"


@pytest.fixture
def kernel(doxa):
    manager, client = start_new_kernel(kernel_name="python3", cwd=str(doxa.folder))

    def cell(code, on_output=lambda content: None, **options):
        """The reply, and the content of each message that the cell displayed."""
        shown = []

        def hook(message):
            shown.append(message["content"])
            on_output(message["content"])

        reply = client.execute_interactive(code, output_hook=hook, timeout=120, **options)
        return reply["content"], shown

    cell.manager, cell.client = manager, client
    yield cell
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def result(executed):
    reply, shown = executed
    assert reply["status"] == "ok", "\n".join(reply.get("traceback", ()))
    return next(content["data"] for content in shown if "data" in content)


def test_importing_doxa_loads_no_library():
    code = """
import sys
before = set(sys.modules)
import doxa
print({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
from doxa.report.blocks import titled
from doxa.sql.catalog import definitions
print(doxa.sql.__module__, doxa.report.__module__)
"""
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert done.stdout == "{'doxa'}\ndoxa.api doxa.api\n", done.stderr


def test_a_script_runs_a_study_and_the_manuals_queries(doxa, monkeypatch):
    monkeypatch.chdir(doxa.folder)
    with Server(guess) as server:
        study = write_predict(doxa.folder, hosted(server.url), people=80)
        run, again = library.run(study), library.run("study.toml", fresh=True)
    assert (run.number, run.status, again.number) == (1, "complete", library.status().number)
    assert run.verdict.cards[0].headline in repr(run.verdict)
    counts = library.sql("select sum(done) as done from progress where run = 1 and model = 'fake'")
    assert counts.schema["done"] == pl.Int64
    assert counts.item() == 240
    assert library.report(run).parent == doxa.folder
    queries = re.findall(r"```sql\n(.*?)```", DOCS.read_text(), re.DOTALL)
    assert len(queries) > 4
    assert [query for query in queries if library.sql(query).is_empty()] == []


def test_bad_input_raises_doxas_errors(doxa):
    for call in (library.status, lambda: library.run("none.toml"), lambda: library.sql("drop x")):
        with pytest.raises(library.InputError):
            call()
    with Server(guess) as server, pytest.raises(library.DoxaError, match=r"cost about.*yes=True"):
        library.run(write_predict(doxa.folder, hosted(server.url, more=COSTLY)))
    assert server.log == []


def test_a_notebook_asks_queries_interrupts_and_resumes(doxa, kernel):
    with Server(guess, latency=0.5) as server:
        write_predict(doxa.folder, hosted(server.url, more=f"concurrency = 4\n{COSTLY}"))
        running = "import asyncio, doxa; asyncio.get_running_loop().is_running()"
        assert result(kernel(running))["text/plain"] == "True"
        plan = "import pandas; doxa.plan('study.toml', pandas.read_csv('people.csv'))"
        assert "Data: the DataFrame</h4>" in result(kernel(plan))["text/html"]

        start = "run = doxa.run('study.toml', detach=True)"
        (said,) = kernel(start, allow_stdin=False)[0]["traceback"]
        assert said.startswith("InputError: This study has no budget")
        kernel(start, allow_stdin=True, stdin_hook=lambda _: kernel.client.input("y"))
        doxa.wait(lambda status: status.asked[0].done > 0)
        during = "run.status, doxa.sql('from calls').height > 0"
        assert result(kernel(during))["text/plain"] == "('running', True)"

        interrupts = [kernel.manager.interrupt_kernel]

        def interrupt(content):
            if "fake: " in content.get("text", "") and interrupts:
                interrupts.pop()()

        assert kernel("run.wait()", interrupt)[0]["ename"] == "KeyboardInterrupt"
        assert doxa.wait().status == "paused"

        server.latency = 0
        html = result(kernel("run.resume()"))["text/html"]
    assert "is complete" in html
    assert "<table" in html
    assert "<b>vote</b>" not in html
    assert SCRIPT not in result(kernel("run.verdict"))["text/html"]
