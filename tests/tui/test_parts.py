import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual.app import App

from doxa.client.home import Home
from doxa.errors import InputError
from doxa.sql.literals import quoted
from doxa.tui.factor_levels import FactorLevel
from doxa.tui.query.editor import PastQueries
from doxa.tui.results.plots import Curves, fidelity_chart, means_chart
from doxa.tui.runs.controls import amount
from doxa.tui.widgets.text_table import TextColumn, TextTable, span

TEXT = st.text(st.sampled_from("ab [/]\\\x1b\n\t\r\0你好שלום\u202e\u0301"), max_size=30)
FLAG = st.booleans()
COLUMNS = st.lists(st.builds(TextColumn, TEXT, FLAG, FLAG, FLAG, st.integers(1, 30)), min_size=1)


@given(COLUMNS, st.integers(0, 200), st.data())
def test_lines_of_a_sheet_are_equally_wide_and_hold_no_control_character(columns, room, data):
    rows = data.draw(st.lists(st.tuples(*[TEXT] * len(columns)), max_size=4))
    table = TextTable(columns, rows)
    widths = table.fit(room)
    if span(table.natural) <= room:
        assert widths == table.natural
    for column, width, natural in zip(columns, widths, table.natural, strict=True):
        assert width == natural or column.elastic or (column.spare and not width)
    for cells in (table.header, *table.rows):
        laid = table.lay(cells, widths).plain
        assert cell_len(laid) == span(widths)
        assert laid.isprintable()


@given(st.text())
def test_any_text_reaches_a_query_as_it_is(text):
    assert duckdb.execute(f"select {quoted(text)}").fetchall() == [(text,)]


@given(st.integers(1, 10**13), st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}", "$ {:.2f}"]))
def test_amounts_are_read_as_people_write_them(cents, form):
    assert amount(form.format(cents / 100)) == cents / 100


@pytest.mark.parametrize(
    "typed", ["1,5", "0,500", "-1", "0", "nan", "inf", "1e999", "ten", "1.2.3"]
)
def test_doubtful_amounts_are_refused(typed):
    with pytest.raises(InputError):
        amount(typed)


def test_history_has_each_query_once_and_is_private(tmp_path):
    history = PastQueries(Home(tmp_path))
    for query in ("from runs", "select\n1", "from runs"):
        history.add(query)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes() + b'"half a li')
    assert history.latest_first() == ["from runs", "select\n1"]
    assert file.stat().st_mode & 0o077 == 0


async def test_plots_of_one_point_or_of_no_spread_are_drawn():
    def point(examples):
        counts = [
            FactorLevel("known", "0", 1, "known rating"),
            FactorLevel("examples", str(examples), 1 + examples, "example"),
        ]
        figures = {"metric": "mae", "headline": 0.0, "noise_floor": None}
        return {"model": "m", "is_baseline": False, "counts": counts, **figures}

    same = {"truth": 3.0, "predicted": 3.0}
    huge = {"truth": -1e15, "predicted": 1e15}
    charts = [
        fidelity_chart([point(0)]),
        fidelity_chart([point(0), point(2)]),
        means_chart([same], [same]),
        means_chart([same, huge], [huge]),
    ]
    async with App().run_test() as pilot:
        await pilot.app.mount(curves := Curves())
        await pilot.pause()
        for chart in charts:
            curves.show(chart)
            assert chart.x in curves.render().plain
    assert [chart.x for chart in charts[:2]] == ["known ratings", "examples"]
