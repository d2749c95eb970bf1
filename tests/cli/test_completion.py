"""What the Tab key offers, asked for as each shell's script asks."""

import re

import pytest

from doxa.cli import completion
from tests.harness import Doxa
from tests.hosted.server import Server
from tests.surveys import hosted, write_study


def offered(doxa, line, shell="bash"):
    """The words offered at the end of `line`. With none, the shell offers file names."""
    asking = {
        "_DOXA_COMPLETE": f"complete_{shell}",
        "COMP_WORDS": line,
        "COMP_CWORD": str(line.count(" ")),
        "_TYPER_COMPLETE_ARGS": line,
        "_TYPER_COMPLETE_FISH_ACTION": "get-args",
    }
    printed = Doxa(doxa.folder, asking)().stdout
    if shell == "zsh":
        return re.findall(r'(?m)(?:^|\(\()"([^"]*)"', printed)
    return [row.partition("\t")[0] for row in printed.splitlines() if row]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_gets_commands_presets_and_its_own_file_names(doxa, shell):
    assert offered(doxa, "doxa rep", shell) == ["report", "replay"]
    assert offered(doxa, "doxa init --preset anes-v", shell) == ["anes-vote"]
    assert offered(doxa, "doxa init surv", shell) == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("doxa run --fr", ["--fresh"]),
        ("doxa run vo", ["vote.toml"]),
        ("doxa export --view fid", ["fidelity"]),
        ("doxa export --format p", ["parquet"]),
        ("doxa status ", []),
    ],
)
def test_words(doxa, line, words):
    for name in ("vote.toml", "vote.csv"):
        doxa.write("", name)
    assert offered(doxa, line) == words


def test_a_file_name_that_needs_quotes_is_left_to_the_shell(tmp_path):
    (tmp_path / "a.toml").touch()
    assert completion.study_files(f"{tmp_path}/") == [f"{tmp_path}/a.toml"]
    (tmp_path / "a b.toml").touch()
    assert completion.study_files(f"{tmp_path}/") == []


def test_runs_are_offered_and_no_daemon_starts(doxa):
    with Server() as server:
        for top in ("", 'name = "a; $(b)"\n'):
            doxa("run", write_study(doxa.folder, hosted(server), top=top, baselines=[]))
    assert offered(doxa, "doxa delete ") == ["1", "study", "2"]
    doxa("stop")
    assert offered(doxa, "doxa report st") == ["study"]
    assert not doxa.home.socket.exists()
