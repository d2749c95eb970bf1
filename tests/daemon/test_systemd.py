import getpass
import shutil
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from doxa.systemd import UNIT
from tests.surveys import hosted, write_study

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="install systemd")
def test_the_units_pass_verification(doxa, monkeypatch):
    config = doxa.folder / "100% my config"
    monkeypatch.setenv("XDG_CONFIG_HOME", str(config))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(doxa.folder))
    doxa("service", "install")
    written = config / "systemd" / "user" / "doxa.service"
    assert f'ExecStart="{sys.executable}"' in written.read_text()
    assert f'"DOXA_HOME={doxa.home.folder}"' in written.read_text()
    system = UNIT.with_name(f"doxa@{getpass.getuser()}.service")
    for arguments in (["--user", written], ["--user", UNIT], [system]):
        done = subprocess.run(["systemd-analyze", "verify", *arguments], capture_output=True)
        assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def test_the_daemon_notifies_feeds_the_watchdog_and_uses_credentials(
    doxa, server, tmp_path_factory
):
    folder = tmp_path_factory.mktemp("systemd")
    (folder / "keys_MY_KEY").write_text("sk-from-systemd\n")
    server.key = "sk-from-systemd"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "notify"))
        systemd.settimeout(60)
        doxa.env = {
            "NOTIFY_SOCKET": str(folder / "notify"),
            "WATCHDOG_USEC": "3000000",
            "CREDENTIALS_DIRECTORY": str(folder),
        }
        daemon, doxa.env = doxa.spawn("daemon"), {}
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        doxa("run", write_study(doxa.folder, hosted(server, key_env="MY_KEY")))
        systemd.setblocking(False)
        with suppress(BlockingIOError):  # its queue is short
            while systemd.recv(99):
                pass
        daemon.terminate()
        daemon.communicate()
        assert daemon.returncode == 0
        assert b"STOPPING=1" in iter(lambda: systemd.recv(99), b"")
