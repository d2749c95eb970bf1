"""A run's study and survey, read back from the database."""

from doxa.client.connection import Client
from doxa.planning.bundle import Bundle
from doxa.sql.publishing import stored_rows


def stored_bundle(client: Client, run: int) -> Bundle:
    """Without its recorded replies and corrections."""
    prepared = client.sql(f"select prepared from run_records where run = {run:d}")[0][0].as_py()
    query = stored_rows("inputs", "name in ('rows', 'strata')").replace("$run", f"{run:d}")
    inputs = {row["name"]: row["parquet"] for row in client.sql(query).to_pylist()}
    return Bundle.unpack(prepared, inputs)
