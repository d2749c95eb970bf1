"""The names that the text of a view or macro reads.

By patterns, since DuckDB's parser would add a fifth of a second to each run and report. A test
holds them to what that parser finds.
"""

import re

CALL = re.compile(r"\b\w+(?=\s*\()")
_NO_CODE = re.compile(r"--.*|'[^']*'")
_STORED = re.compile(r"\bstore\.\w+")
_TABLE = re.compile(r"\b(?<!distinct )(?:from|join)\s+(\w+)\b(?!\s*[.(])")
_STEP = re.compile(r"\b(\w+)(?:\s*\([\w,\s]*\))?\s+as\s+(?:(?:not\s+)?materialized\s+)?\(")


def calls_in(sql: str) -> set[str]:
    return set(CALL.findall(_STEP.sub("(", _code(sql))))


def tables_in(sql: str) -> set[str]:
    """Stored tables, as `store.NAME`, and what follows `from` or `join`, less its own steps."""
    code = _code(sql)
    return {*_STORED.findall(code), *_TABLE.findall(code)} - set(_STEP.findall(code))


def _code(sql: str) -> str:
    return _NO_CODE.sub("", sql).lower()
