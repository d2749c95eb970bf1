"""Made-up studies of each task, with labels that would do harm if they were taken for markup."""

import random
import re

import numpy as np
import polars as pl
from PIL import Image

from tests.hosted.formats import Says

SCRIPT = "<script>document.title='owned'</script>"
PICTURE = '<img src="http://127.0.0.1:9/x.png">'
DOLLARS = "$30,000 to $50,000"
CJK = "東京に住む"
HERMIT = "the lighthouse"
"""Where only two respondents live."""
SECRET = "hunter2-in-extra"

PREDICT = f"""
name = "<b>vote</b> & more"
[data]
path = "people.csv"
id = "id"
weight = "w"
{{data}}
[variables.home]
says = "I live in {{{{}}}}."
values = {{{{ 0 = '{PICTURE}', 1 = "{CJK}", 2 = "{HERMIT}" }}}}
[variables.income]
says = "I earn {{{{}}}}."
values = {{{{ 0 = "{DOLLARS}", 1 = "more" }}}}
[variables.vote]
question = "How do you vote?"
values = {{{{ 0 = "{SCRIPT}", 1 = "right" }}}}
[variables.trust]
label = "Trust in $\\\\alpha$"
question = "How much do you trust?"
values = {{{{ 0 = "little", 1 = "some", 2 = "much" }}}}
ordered = true
[variables.hours]
question = "How many hours do you work?"
range = [0, 80]
[design]
persona = ["home", "income"]
ask = ["vote", "trust", "hours"]
groups = ["home", "income"]
answer = "probabilities"
baselines = ["majority", "median", "random"]
{{design}}
"""
IMAGES = f"""
name = "faces"
task = "images"
[data]
path = "faces.csv"
image = "file"
id = "file"
[variables.age]
range = [0, 99]
question = "How old?"
[variables.hair]
values = {{ 0 = "dark", 1 = "fair", 2 = "{SCRIPT}" }}
question = "Which hair?"
[steps.features]
prompt = "Describe the face."
[design]
ask = ["age", "hair"]
groups = ["hair"]
[arms.plain]
[arms.chain]
chain = ["features"]
"""


def hosted(url, name="fake", more=""):
    return f'\n[models.{name}]\napi = "openai"\nmodel = "{name}-1"\nbase_url = "{url}"\n{more}\n'


def write_predict(folder, models, *, data="", design="", people=200):
    rng = np.random.default_rng(1)
    home, income = rng.integers(0, 2, (2, people))
    home[-2:] = 2
    pl.DataFrame(
        {
            "id": [f"person-{number:04}" for number in range(people)],
            "w": rng.uniform(0.5, 2, people),
            "home": home,
            "income": income,
            "vote": (rng.random(people) < 0.2 + 0.6 * income).astype(int),
            "trust": rng.binomial(2, 0.25 + 0.25 * home),
            "hours": rng.integers(10, 40, people) + 20 * income,
        }
    ).write_csv(folder / "people.csv")
    (path := folder / "study.toml").write_text(PREDICT.format(data=data, design=design) + models)
    return path


def write_images(folder, models, images=36):
    for number in range(images):
        Image.new("RGB", (32, 32), (7 * number, 0, 0)).save(folder / f"face-{number}.png")
    rows = [(f"face-{number}.png", 20 + number, number % 3) for number in range(images)]
    pl.DataFrame(rows, ["file", "age", "hair"], orient="row").write_csv(folder / "faces.csv")
    (path := folder / "faces.toml").write_text(IMAGES + models)
    return path


def guess(asked):
    """Any task's reply, drawn by the request, with a script after those that are written out."""
    rng, prompt = random.Random(str(asked.body)), asked.prompt
    if asked.body.get("logprobs"):
        letters = re.findall(r"^([A-Z])[.)] ", prompt, re.MULTILINE)
        weights = {letter: rng.random() ** 2 + 0.05 for letter in letters}
        top = {letter: weight / sum(weights.values()) for letter, weight in weights.items()}
        return Says(max(top, key=top.get), top=top)
    if "Cats" in prompt:
        return "\n".join(
            f"{item},{rng.randint(30, 70)}" for item in ("Cats", "Dogs", '"Owls, barn"', "Bats")
        )
    if "Describe the face" in prompt:
        return f"A face. {SCRIPT} {PICTURE}"
    if "Which hair" in prompt:
        return rng.choice(["dark", "dark", "fair", "Blond, I would say", "I can't help with that."])
    return str(rng.randint(20, 60))
