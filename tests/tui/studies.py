"""Small studies of each task, and a model whose answers to them are known."""

import re

from tests.hosted.formats import Says

MARKUP = "[/INST] [b +"
ODD = f"{MARKUP} \x1b[31m\x1b]0;t\x07 你好 שלום \u202ex"
SHOWN = f"{MARKUP} \\x1b[31m\\x1b]0;t\\x07 你好 שלום \\u202ex"
"""`ODD`, as the screen should have it."""

PEOPLE = "id,age,region,vote\n" + "".join(
    f"p{n},{18 + n},{1 + n % 2},{1 if n % 2 == 0 or n % 4 == 1 else 2}\n" for n in range(80)
)
"""All in the north vote for Clinton, and half of the south."""
VOTERS = """
name = "voters"
[data]
path = "voters.csv"
id = "id"
[variables]
age = { range = [18, 99], says = "I am {} years old." }
region = { values = { 1 = "north", 2 = "south" }, says = "I live in the {}." }
vote = { values = { 1 = "Clinton", 2 = "Trump" }, question = "Who did you vote for?" }
[design]
persona = ["age", "region"]
ask = ["vote"]
groups = ["region"]
baselines = ["majority"]
reask = 1
"""
SCORED = 'answer = "probabilities"\n[arms.full]\n[arms.ageless]\npersona = ["region"]\n'
SHORT = (
    VOTERS.replace('"voters"', '"short"')
    .replace('says = "I live', 'short = { south = "Southerners" }, says = "I live')
    .replace("question =", 'short = { Clinton = "HRC" }, question =')
)
AWKWARD = (
    VOTERS.replace('"voters"', '"[/b] study"')
    .replace('"north"', r'''"[/n] it's $run \u001b[2J"''')
    .replace('"Trump"', '"[/t] 特朗普"')
)

FACES = [f"{20 + n}_{n % 2}.jpg" for n in range(8)]
IMAGES = r"""
name = "faces"
task = "images"
[data]
path = "faces"
image = "file"
id = "file"
pattern = '(?P<age>\d+)_(?P<gender>[01])\.jpg'
[variables]
age = { range = [0, 99], question = "How old is this person?" }
gender = { values = { 0 = "male", 1 = "female" }, question = "Which gender?" }
[steps.features]
prompt = "Describe this face."
[design]
ask = ["gender", "age"]
groups = ["gender"]
chain = ["features"]
"""


def answer(asked):
    """Everyone votes for Clinton and is a woman of 30, but the oldest voter talks nonsense."""
    prompt = asked.prompt
    if "Owls" in prompt:
        return "\n".join(f'"{name}",50' for name in ("Cats", "Dogs", "Owls, barn", "Bats"))
    if "vote for" in prompt:
        if asked.top:
            letter = re.search(r"(\w)\. Clinton", prompt)[1]
            return Says(letter, top={letter: 0.63, "AB".replace(letter, ""): 0.27})
        return ODD if "97 years" in prompt else "Clinton" if asked.body["model"] != "o" else "Trump"
    return (
        "30" if "How old" in prompt else "female" if "Which gender" in prompt else "A round face."
    )


def fault(asked):
    return "too_long" if "96 years" in asked.prompt and not asked.top else None
