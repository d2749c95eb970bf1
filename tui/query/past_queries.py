"""The queries that were run, kept in the home for the next time and for other monitors."""

from contextlib import suppress

import orjson

from doxa.client.home import Home

MAX_SHOWN = 500


class History:
    def __init__(self, home: Home) -> None:
        self._home, self._file = home, home.folder / "queries.jsonl"

    def add(self, query: str) -> None:
        with self._home.appending(self._file) as file:
            file.write(orjson.dumps(query, option=orjson.OPT_APPEND_NEWLINE))

    def latest_first(self) -> list[str]:
        queries = []
        for row in self._file.read_bytes().splitlines() if self._file.exists() else ():
            with suppress(orjson.JSONDecodeError):  # a full disk can leave half a line
                queries.append(str(orjson.loads(row)))
        return list(dict.fromkeys(reversed(queries)))[:MAX_SHOWN]
