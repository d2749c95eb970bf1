"""`doxa plan`: what a study would do."""

from doxa.cli import terminal
from doxa.cli.arguments import StudyFile, new_client


def plan(study: StudyFile) -> None:
    """Show a study's data, a prompt, and its cost and time. Nothing is sent."""
    from doxa.planning.run_estimate import preview
    from doxa.preview.parts import Grid, Heading, Items
    from doxa.preview.plan import Plan
    from doxa.report.blocks import Aside, PromptMessage

    found = Plan(preview(new_client(), study))
    terminal.say(found.title, "bold")
    for part in found.parts:
        match part:
            case Heading(text):
                terminal.heading(text)
            case Items(lines):
                terminal.bullets(lines)
            case Grid(columns, rows, right):
                terminal.table(columns, rows, right)
            case Aside(text):
                terminal.say(text, "dim")
            case PromptMessage(role, content):
                terminal.say(f"[{role}]", "dim")
                terminal.say(content)
            case _:
                terminal.say(part)
