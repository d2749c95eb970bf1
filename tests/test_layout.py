"""The rules of the layout that import-linter cannot see."""

import re
from pathlib import Path

from doxa import plugins

ROOT = Path(__file__).parents[1]
FOLDERS = ("adapters", "cli", "daemon", "doxa", "sql", "studies", "tui")
SOURCE = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for folder in FOLDERS
    for pattern in ("*.py", "*.sql")
    for path in (ROOT / folder).rglob(pattern)
    if path.resolve() == path
}


def files_with(pattern):
    return {name for name, text in SOURCE.items() if re.search(pattern, text)}


def test_only_sql_names_the_stored_tables():
    found = files_with(r"(?<![`\w.])store\.[a-z{]")
    assert "sql/results.py" in found
    assert {name for name in found if not name.startswith("sql/")} == set()


def test_no_task_is_named_outside_its_folder():
    found = files_with(rf"""(?<!, )(["'])({"|".join(plugins.own(plugins.TASKS))})\1(?!:)""")
    # Migrations describe runs that came before tasks described themselves.
    shared = {name for name in found if not name.startswith(("studies/tasks/", "sql/migrations/"))}
    assert shared == {"studies/config/schema.py"}  # which names the default
