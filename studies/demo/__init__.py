"""The built-in study. Its data is credited at the top of `vote-1996.toml`."""

from pathlib import Path

STUDY = Path(__file__).with_name("vote-1996.toml")
INTRODUCTION = (
    "Can a very small model, SmolLM2-135M, tell how 944 Americans meant to vote in 1996? It gets "
    "each one's age, education, income and party, in one of twelve wordings. If one of those gives "
    "the vote away, it is also asked without that shortcut."
)
