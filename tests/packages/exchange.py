"""An author who packs runs, and a reviewer who replays them in another home."""

import io
import json
import zipfile

from doxa.packages.packing import pack
from doxa.packages.replay import replay
from doxa.planning.launch import launch

SAME = "The figures equal the packed ones."


class Exchange:
    def __init__(self, author, reviewer):
        self.author, self.reviewer, self.told = author, reviewer, []

    def run(self, study, doxa=None, fresh=False):
        doxa = doxa or self.author
        return doxa.wait(run=launch(doxa.client, study, fresh=fresh, confirm=None)).run

    def pack(self, run, without_data=False, data=()):
        client = self.author.client
        target = self.author.folder / f"{run}{'-bare' * without_data}.zip"
        options = {"without_data": without_data, "data": data, "tell": self.told.append}
        return pack(client, client.status(run), target, **options)

    def replay(self, package, *data):
        self.told.clear()
        return replay(self.reviewer.client, package, data, self.told.append)

    def assert_alike(self, run, replayed):
        """By plain rows, so that it does not rest on the fingerprints which it tests."""
        assert (replayed.same, self.told[1:]) == (True, [SAME])
        for view in ("answers", "metrics", "scorecard", "stopping", "effects", "forecasts"):
            query = f"select * exclude (run) from {view} where run = {{}}"
            own = _rows(self.author, query.format(run))
            assert _rows(self.reviewer, query.format(replayed.run)) == own, view
        assert self.reviewer.value(f"select count(*) from scorecard where run = {replayed.run}")


def _rows(doxa, query):
    def rounded(value):
        return round(value + 1e-8 * 3.14159, 6) + 0 if isinstance(value, float) else value

    return sorted(repr([rounded(value) for value in row.values()]) for row in doxa.sql(query))


def files_of(package):
    with zipfile.ZipFile(package) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def everything_in(package):
    """As text, with the names of its files."""
    parts = (name.encode() + content for name, content in files_of(package).items())
    return b"\n".join(parts).decode(errors="replace")


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def edited(files, name, edit):
    """`edit` changes a JSON file's object in place, or the list of a table's rows."""
    if name.endswith(".jsonl"):
        edit(rows := [json.loads(line) for line in files[name].splitlines()])
        return files | {name: "".join(json.dumps(row) + "\n" for row in rows)}
    edit(fields := json.loads(files[name]))
    return files | {name: json.dumps(fields)}
