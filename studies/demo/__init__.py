"""The built-in study. Its data is credited at the top of `vote-1996.toml`."""

from pathlib import Path

STUDY = Path(__file__).with_name("vote-1996.toml")
