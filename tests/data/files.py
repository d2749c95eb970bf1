"""One generated survey, and the ways in which people save it."""

import csv
import io
import random
import tomllib

import numpy as np
import pandas as pd
import PIL.Image
import pyreadstat
import xlsxwriter

from doxa.studies.config.schema import Study
from doxa.studies.data.loading import load_survey

HEADER = ["id", "weight", "age", "income", "region", "vote"]
LABELS = {"vote": {1: "Left", 2: "Right", 9: "Refused"}}
KEYS = """
[variables.age]
range = [18, 90]
[variables.income]
quantiles = [0.35, 0.65]
[variables.region]
[variables.vote]
values = { 1 = "Left", 2 = "Right" }
"""


def respondents(size=60):
    rng = random.Random(4)
    return [
        [
            100_000 + number,
            round(rng.uniform(0.3, 3), 3),
            rng.choice([*range(18, 80), 99, None, None]),
            round(rng.uniform(800, 90_000), 2),
            rng.choice(["Québec", "Zürich", "São Paulo, SP", "Côte d’Or; est"]),
            rng.choice([1, 1, 2, 2, 9, None]),
        ]
        for number in range(size)
    ]


def as_text(rows, separator=",", number=str, **options):
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, **({"lineterminator": "\n"} | options))
    writer.writerows([number(c) if isinstance(c, float) else c for c in row] for row in rows)
    return buffer.getvalue()


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)


def _text(change=lambda text: text, encoding="utf-8", **options):
    def save(path, rows):
        path.write_bytes(change(as_text([HEADER, *rows], **options)).encode(encoding))

    return save


def _readstat(writer, **options):
    return lambda path, rows: writer(pd.DataFrame(rows, columns=HEADER), str(path), **options)


def _german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def _below_header(line):
    return lambda text: text.replace("\n", f"\n{line}\n", 1)


_QUESTIONS = "Case,Weight,How old are you?,Income,Where do you live?,How did you vote?"
SAVERS = {
    "plain.csv": _text(),
    "semicolons.csv": _text(separator=";"),
    "decimal-commas.csv": _text(separator=";", number=_german),
    "quoted-decimal-commas.csv": _text(number=lambda n: str(n).replace(".", ",")),
    "thousands.csv": _text(number=lambda n: f"{n:,}"),
    "bom.csv": _text(encoding="utf-8-sig", quoting=csv.QUOTE_ALL),
    "windows.CSV": _text(encoding="cp1252", lineterminator="\r\n"),
    "mac.csv": _text(lineterminator="\r"),
    "unicode.txt": _text(encoding="utf-16", separator="\t"),
    "sep-line.csv": _text(lambda text: f"sep=|\n{text}", separator="|"),
    "title.csv": _text(lambda text: f"Wave 1, final\nExported:,today,,,,\n\n{text}"),
    "empty-rows.csv": _text(lambda text: text.replace("\n", "\n,,,,,\n\n \n")),
    "notes.csv": _text(lambda text: f"{text}Total,99.5,,,,\n\nSource: our own survey\n"),
    "trimmed.csv": _text(lambda text: text.replace(",\n", "\n")),
    "upper-header.csv": _text(lambda text: text.replace("id,weight,age", "ID, Weight ,AGE")),
    "units.csv": _text(_below_header(",-,(years),[EUR],,")),
    "wording.csv": _text(_below_header(_QUESTIONS)),
    "qualtrics.csv": _text(_below_header(_QUESTIONS + "\n" + ",".join(["{'ImportId': 'Q'}"] * 6))),
    "survey.xlsx": lambda path, rows: write_workbook(path, data=[HEADER, *rows]),
    "titled.xlsx": lambda path, rows: write_workbook(
        path, cover=[["Our survey"]], data=[["Wave 1"], [], HEADER, *rows]
    ),
    "survey.parquet": lambda path, rows: pd.DataFrame(rows, columns=HEADER).to_parquet(path),
    "survey.sav": _readstat(pyreadstat.write_sav, variable_value_labels=LABELS),
    "survey.zsav": _readstat(pyreadstat.write_sav, compress=True),
    "survey.dta": _readstat(pyreadstat.write_dta, variable_value_labels=LABELS),
    "survey.xpt": _readstat(pyreadstat.write_xport),
}


def load(path, keys, data="", ask=()):
    """The survey in `path` under these `[variables]` tables and further `[data]` keys."""
    document = tomllib.loads(f"[data]\npath = '{path.name}'\n{data}\n{keys}")
    study = Study(name="test", design={}, arms={"main": {"ask": ask}}, **document)
    return load_survey(study, path.parent)


def write_columns(path, **columns):
    path.write_text(as_text([list(columns), *zip(*columns.values(), strict=True)]), "utf-8")
    return path


def write_images(folder, names):
    for shade, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.new("RGB", (16, 16), (shade * 4 % 256, 90, 200)).save(folder / name, "JPEG")


def write_gallup(path, size=120):
    """A file with the Gallup World Poll's identifiers and random answers."""
    yes = ["Yes", "No"]
    labels = {
        "WP1219": ["Male", "Female"],
        "WP1223": ["Single/Never been married", "Married", "Divorced", "Domestic partner"],
        "WP3117": ["Elementary", "Secondary", "Four years beyond"],
        "EMP_2010": ["Employed full time for self", "Unemployed", "Out of workforce"],
        "WP14": ["A rural area or on a farm", "A small town or village", "A large city"],
        "WP10248": ["Satisfied", "Dissatisfied"],
        "WP148": ["Getting better", "(The same)", "Getting worse"],
        "M30": ["Excellent", "Good", "Only fair", "Poor"],
        "WP150": ["Approve", "Disapprove", "(DK)"],
    } | dict.fromkeys(["WP16056", "WP27", "WP108", "WP109", "WP110"], yes)
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({name: rng.integers(len(v), size=size) + 1 for name, v in labels.items()})
    frame["YEAR_WAVE"] = 2016 + np.arange(size) % 2
    frame["age"] = rng.integers(15, 101, size)
    frame["INCOME_1"] = rng.integers(5_000, 200_000, size)
    # Internet access and leadership are never asked in the same year.
    frame["WP16056"] = frame["WP16056"].where(frame["YEAR_WAVE"] == 2016)
    frame["WP150"] = frame["WP150"].where(frame["YEAR_WAVE"] == 2017)
    coded = {name: dict(enumerate(words, 1)) for name, words in labels.items()}
    pyreadstat.write_dta(frame, str(path), variable_value_labels=coded)
    return path


def qualtrics(path, *columns):
    """Each column is a name, a question and its cells."""
    cells = [
        [name, question, f'{{"ImportId":"QID{n}"}}', *answers]
        for n, (name, question, answers) in enumerate(columns)
    ]
    path.write_text(as_text(zip(*cells, strict=True)), "utf-8")
    return path
