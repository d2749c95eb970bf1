"""Values in a client's own SQL. A query goes to the daemon as text, with no parameters."""


def quoted(value: object) -> str:
    if isinstance(value, int):
        return f"{value:d}"
    # In hexadecimal, no quote can end it and `Results` finds no `$run` in it.
    return f"decode(unhex('{str(value).encode().hex()}'))"


def matching(**columns: object) -> str:
    """A condition on the columns whose value is not None."""
    tests = [f"{name} = {quoted(value)}" for name, value in columns.items() if value is not None]
    return " and ".join(tests) or "true"
