"""A study of made-up voters, each with a different prompt, for a hosted model."""

import json

STUDY = """
name = "voters"
{top}

[data]
path = "voters.csv"
id = "id"

[variables.age]
range = [18, 99]
says = "I am {{}} years old."

[variables.income]
range = [0, 10_000_000]
says = "I earn {{}} dollars a year."

[variables.vote]
values = {{ 1 = "Clinton", 2 = "Trump" }}
question = "Who did you vote for in 2016?"

[design]
persona = ["age", "income"]
ask = ["vote"]
baselines = []
{design}

[models.hosted]
{model}
"""


def write_study(doxa, url, voters, *, top=None, design=None, **model):
    """Writes study.toml. `top`, `design` and `model` are further keys of those tables."""
    rows = (f"{n},{18 + n % 70},{10_000 + n},{1 + n % 2}\n" for n in range(voters))
    doxa.write("id,age,income,vote\n" + "".join(rows), "voters.csv")
    model = {"api": "openai", "model": "m", "base_url": url} | model
    return doxa.write(STUDY.format(top=_keys(top), design=_keys(design), model=_keys(model)))


def _keys(table):
    lines = []
    for name, value in (table or {}).items():
        inner = value.items() if isinstance(value, dict) else None
        pairs = [(f"{name}.{key}", item) for key, item in inner] if inner else [(name, value)]
        lines += [f"{key} = {json.dumps(item)}" for key, item in pairs]
    return "\n".join(lines)


def tally(doxa):
    """The answers, the trials that have one, and those whose answer was read."""
    (row,) = doxa.sql(
        """select count(*) as answers, count(distinct trial) as trials,
            count(*) filter (status = 'ok') as ok
        from answers where model = 'hosted'"""
    )
    return tuple(row.values())


def files_holding(secret, folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if secret.encode() in path.read_bytes()]
