"""Runs of made-up surveys, stored and reported within the test's own process."""

import numpy as np
import polars as pl
from bs4 import BeautifulSoup

from doxa.client.connection import Client
from doxa.client.home import Home
from doxa.client.status import read_statuses
from doxa.daemon.runs.fitting import fit
from doxa.planning.preparation import prepare
from doxa.planning.tables import add_baseline, create_run
from doxa.report import write_report
from doxa.report.report_data import ReportData
from doxa.sql import records
from doxa.sql.queries import query
from doxa.sql.results import settle
from doxa.studies.config.study_file import load_study
from doxa.studies.data.survey import UNIT
from tests.report.studies import hosted

MODEL = hosted("http://127.0.0.1:9/v1")
"""It is never called."""


class Inside(Client):
    """One run. `answer(trial, question)` may give columns of `store.answers`; by default, lots."""

    def __init__(self, db, folder, people, study, answer=lambda trial, question: {}):
        super().__init__(Home(folder / "home"))
        self.db, self.folder = db, folder
        pl.DataFrame(people).write_csv(folder / "people.csv")
        (path := folder / "study.toml").write_text(study + MODEL)
        self.bundle = bundle = prepare(load_study(path), path)
        [(self.run,)] = db.execute("select nextval('store.run_numbers')").fetchall()
        create_run(db, self.run, 0, bundle)
        records.save_inputs(db, self.run, bundle.packed().inputs)
        records.insert(db, "answers", _answers(bundle.task, answer), run=self.run, model="fake")
        for position, name in enumerate(bundle.task.baseline_names(), 1):
            if not (answers := fit(bundle.prepared, bundle.inputs, name)).is_empty():
                add_baseline(db, self.run, name, position, answers)
        db.execute(f"update store.runs set status = 'complete' where run = {self.run}")
        settle(db, self.run)

    def sql(self, text):
        return query(self.db, text)

    def statuses(self):
        return read_statuses(self.db, self.run)

    def data(self):
        return ReportData(self, self.status(self.run))

    def report(self):
        """The page, and the text of every file that was written."""
        figures = self.folder / "figures"
        path = write_report(self, self.status(self.run), self.folder, figures)
        texts = [file.read_text() for file in (path, *figures.glob("*.svg"))]
        return BeautifulSoup(texts[0], "html.parser"), "\n".join(texts)


def _answers(task, answer):
    rng, rows = np.random.default_rng(0), []
    for trial in (trial for chunk in task.chunks() for trial in chunk):
        condition = trial.condition
        for question in task.questions(trial):
            options = task.measures[question].options
            row = {"answer": None, "value": None, "status": "ok"}
            row |= (
                {"answer": str(rng.choice(options))} if options else {"value": rng.uniform(0, 99)}
            )
            row |= answer(trial, question)
            if row["status"] != "ok":
                row |= {"answer": None, "value": None}
            row |= {
                "condition": condition.number,
                "repeat": trial.repeat,
                "variant": task.variant(trial),
            }
            rows.append(
                row | {"trial": trial.number, "unit": trial.unit[UNIT], "question": question}
            )
    types = {"answer": pl.String, "value": pl.Float64, "variant": pl.Int16}
    return pl.DataFrame(rows, schema_overrides=types, infer_schema_length=None)
