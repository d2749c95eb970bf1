"""A researcher who edits and reruns one study, against a server that bills."""

from dataclasses import dataclass, replace

from doxa.daemon.runs import served
from doxa.planning.launch import launch
from tests.surveys import table, toml

PRICE = {"input": 1000, "output": 4000}
"""So that a request costs about $0.07."""


@dataclass(frozen=True)
class Draft:
    """What the study file says."""

    file: str = "study.toml"
    name: str | None = None
    budget: float | None = None
    id: bool = True
    variable: str = "vote"
    question: str = "Who did you vote for?"
    groups: tuple[str, ...] = ()
    sample: int | None = None
    model: str = "m"
    ending: str = ""
    """Of the address."""
    settings: tuple[tuple[str, object], ...] = (("reasoning", "none"),)


class Researcher:
    def __init__(self, doxa, server, people=30, price=PRICE, **draft):
        self.doxa, self.server, self.price, self.told = doxa, server, price, []
        # Each person has a prompt of their own.
        rows = (f"{900 - n},{18 + n},{1 + n % 2},{1 + n % 3}\n" for n in range(people))
        doxa.write("id,age,party,vote\n" + "".join(rows), "people.csv")
        self.draft = Draft()
        self.edit(**draft)

    def edit(self, **changes):
        (self.doxa.folder / self.draft.file).unlink(missing_ok=True)
        self.draft = d = replace(self.draft, **changes)
        top = "".join(f"{k} = {toml(v)}\n" for k, v in _given(name=d.name, budget=d.budget).items())
        options = {1: "Lee", 2: "Moss", 3: "Nash"}
        model = {"api": "openai", "model": d.model, "base_url": self.server.url + d.ending}
        self.path = self.doxa.write(
            top
            + table("data", path="people.csv", **_given(id=d.id and "id", sample=d.sample))
            + table("variables.age", range=[0, 10**6], says="I am {} years old.")
            + table("variables.party", values={1: "Blue", 2: "Red"})
            + table(f"variables.{d.variable}", column="vote", values=options, question=d.question)
            + table("design", persona=["age"], ask=[d.variable], groups=[*d.groups], baselines=[])
            + table("models.m", **model, price=self.price, **dict(d.settings)),
            d.file,
        )

    def start(self, fresh=False, confirm=None, **changes):
        self.edit(**changes)
        self.told.clear()
        client = self.doxa.client
        return launch(client, self.path, fresh=fresh, confirm=confirm, tell=self.told.append)

    def run(self, **changes):
        """Returns how many of the study's requests were sent."""
        before = len(self.server.log)
        self.status = self.doxa.wait(run=self.start(**changes))
        return sum(asked.prompt != served.PROMPT for asked in self.server.log[before:])

    @property
    def bill(self):
        return self.server.bill(self.price["input"], self.price["output"])


def _given(**keys):
    return {key: value for key, value in keys.items() if value}
