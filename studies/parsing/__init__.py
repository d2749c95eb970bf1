"""Reads what a reply states as its answer, and never guesses."""

from doxa.adapters.markers import visible_text
from doxa.studies.parsing.choice import read_choice
from doxa.studies.parsing.marks import letters
from doxa.studies.parsing.menu import Menu
from doxa.studies.parsing.number import read_number
from doxa.studies.parsing.question import Question
from doxa.studies.parsing.shares import read_shares
from doxa.studies.parsing.table import TableReader

__all__ = [
    "Menu",
    "Question",
    "TableReader",
    "letters",
    "read_choice",
    "read_number",
    "read_shares",
    "visible_text",
]
