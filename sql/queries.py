"""A user's own SQL: one statement that reads, and a result of bounded size."""

import re
from itertools import pairwise

import duckdb
import pyarrow as pa
from duckdb import DuckDBPyConnection, StatementType

from doxa.errors import InputError
from doxa.sql.database import transaction
from doxa.sql.memory import HIGHEST_LIMIT, with_room

MAX_QUERY_CHARACTERS = 1_000_000
MAX_RESULT_BYTES = 500_000_000
BATCH_ROWS = 2048

# With external access off, DuckDB still lets these open the database's own file, and closing it
# again would drop the writer's lock. `query` would hide any of them in a string.
_REFUSED = re.compile(r"read_\w+|parquet_\w+|sniff_csv|(force_)?checkpoint|query|json_execute_\w+")
_ONE_QUERY = "Give one query that only reads: SELECT, FROM, PIVOT, DESCRIBE, SUMMARIZE or SHOW."


def query(cursor: DuckDBPyConnection, text: str) -> pa.Table:
    """Run one reading statement. `cursor.interrupt()` ends it with `InterruptException`."""
    try:
        _check(cursor, text)
        return with_room(cursor, lambda: _run(cursor, text))
    except duckdb.PermissionException as error:
        raise InputError("A query can read Doxa's views, and no files.") from error
    except duckdb.InterruptException:
        raise
    except duckdb.OutOfMemoryException as error:
        raise InputError(
            f"The query needs more than {HIGHEST_LIMIT} of this computer's memory. Narrow it."
        ) from error
    except (duckdb.Error, OSError) as error:
        raise InputError(str(error)) from error


def _run(cursor: DuckDBPyConnection, text: str) -> pa.Table:
    try:
        with transaction(cursor, "read only"), cursor.sql(text).to_arrow_reader(BATCH_ROWS) as rows:
            return _collect(rows)
    except OSError as error:  # as Arrow reports any error in mid-stream
        if str(error).startswith("INTERRUPT"):
            raise duckdb.InterruptException("The query was interrupted.") from error
        if str(error).startswith("Out of Memory"):
            raise duckdb.OutOfMemoryException(str(error)) from error
        raise


def _check(cursor: DuckDBPyConnection, text: str) -> None:
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InputError(f"The query is past the limit of {MAX_QUERY_CHARACTERS:,} characters.")
    tokens = _tokens(text)
    if not _is_one_query(cursor.extract_statements(text), tokens):
        raise InputError(_ONE_QUERY)
    for token, following in pairwise(tokens):
        if following.startswith("(") and _REFUSED.fullmatch(name := token.strip('"')):
            raise InputError(f"A query can read Doxa's views, but cannot call {name}().")


def _tokens(text: str) -> list[str]:
    """In lower case, without the comments."""
    source = text.encode()  # offsets count bytes
    starts = [*duckdb.tokenize(text), (len(source), None)]
    return [
        source[start:end].decode().strip().lower()
        for (start, kind), (end, _) in pairwise(starts)
        if kind != duckdb.token_type.comment
    ]


def _is_one_query(statements: list[duckdb.Statement], tokens: list[str]) -> bool:
    if len(statements) != 1:
        return False
    # A PIVOT parses as a bundle of statements, also where it feeds one that writes.
    if statements[0].type == StatementType.MULTI:
        return tokens[0] in ("pivot", "select", "from", "with", "(", "describe", "summarize")
    return statements[0].type == StatementType.SELECT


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
    # JSON objects and data frames can hold only one column of a name.
    names = reader.schema.names
    unique = [f"{n}_{names[:i].count(n)}" if n in names[:i] else n for i, n in enumerate(names)]
    return pa.Table.from_batches(batches, reader.schema).rename_columns(unique)
