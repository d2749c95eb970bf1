"""`doxa demo`: the built-in study."""

from doxa.cli import terminal
from doxa.cli.arguments import Detach
from doxa.cli.run import run


def demo(detach: Detach = False) -> None:
    """Run the built-in study on a small local model."""
    from doxa.studies.demo import STUDY

    terminal.say(
        "Can a very small model, SmolLM2-135M, tell how 300 Americans meant to vote in 1996, with "
        "and without knowing their party and ideology?"
    )
    terminal.say(f"The study is {STUDY}\n", "dim")
    run(STUDY, detach=detach)
