"""Reads what a reply states as its answer, and never guesses."""

from doxa.adapters.markers import visible_text
from doxa.studies.replies.marks import letters
from doxa.studies.replies.menu import Menu, read_choice
from doxa.studies.replies.number import read_number
from doxa.studies.replies.question import Question
from doxa.studies.replies.stated_shares import read_shares
from doxa.studies.replies.table import TableReader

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
