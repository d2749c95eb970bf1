"""A user's own SQL: one statement that reads, and a result of bounded size."""

import re

import duckdb
import pyarrow as pa
from duckdb import DuckDBPyConnection, StatementType

from doxa.errors import InputError
from doxa.sql.database import transaction

MAX_QUERY_CHARACTERS = 1_000_000
MAX_RESULT_BYTES = 500_000_000
BATCH_ROWS = 2048

# With external access off, DuckDB still lets these open the database's own file, and closing it
# again would drop the writer's lock. `query` would hide any of them in a string.
_REFUSED_CALL = re.compile(
    r'"?(read_\w+|parquet_\w+|sniff_csv|(?:force_)?checkpoint|query|json_execute_\w+)"?\s*\(',
    re.IGNORECASE,
)
_ONE_QUERY = "Give one query that only reads: SELECT, FROM, PIVOT, DESCRIBE, SUMMARIZE or SHOW."


def query(cursor: DuckDBPyConnection, text: str) -> pa.Table:
    """Run one reading statement. `cursor.interrupt()`, from another thread, cancels it."""
    try:
        _check(cursor, text)
        with transaction(cursor, "read only"):
            return _collect(cursor.sql(text).to_arrow_reader(BATCH_ROWS))
    except duckdb.PermissionException as error:
        raise InputError("A query can read Doxa's views, and no files.") from error
    except (duckdb.Error, OSError) as error:  # Arrow reports an error in mid-stream as OSError
        raise InputError(str(error)) from error


def _check(cursor: DuckDBPyConnection, text: str) -> None:
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InputError(f"The query is past the limit of {MAX_QUERY_CHARACTERS:,} characters.")
    if not _is_one_query(cursor, text):
        raise InputError(_ONE_QUERY)
    source = text.encode()  # token offsets count bytes
    for offset, _ in duckdb.tokenize(text):
        if call := _REFUSED_CALL.match(source[offset : offset + 200].decode(errors="ignore")):
            raise InputError(f"A query can read Doxa's views, but cannot call {call[1]}().")


def _is_one_query(cursor: DuckDBPyConnection, text: str) -> bool:
    statements = cursor.extract_statements(text)
    if len(statements) == 1 and statements[0].type == StatementType.SELECT:
        return True
    # A PIVOT parses as several statements, so go by its first word and its semicolons.
    source = text.encode()
    ends = [at for at, _ in duckdb.tokenize(text) if source[at : at + 1] == b";"]
    body, rest = (source[: ends[0]], source[ends[0] :]) if ends else (source, b"")
    if not statements or cursor.extract_statements(rest.decode()):
        return False
    first = body[duckdb.tokenize(text)[0][0] :].lower()
    return first.startswith((b"pivot", b"select", b"from", b"with", b"("))


def _collect(reader: pa.RecordBatchReader) -> pa.Table:
    batches, size = [], 0
    for batch in reader:
        size += batch.nbytes
        if size > MAX_RESULT_BYTES:
            raise InputError(
                f"The result is past the limit of {MAX_RESULT_BYTES // 10**6} MB. "
                "Select fewer columns, or add a WHERE or a LIMIT."
            )
        batches.append(batch)
    return pa.Table.from_batches(batches, reader.schema)
