"""The unit files, and the user unit as it reads for one installation."""

import re
import sys
from pathlib import Path

UNIT = Path(__file__).with_name("doxa.service")


def user_unit(home: Path, keys: Path) -> str:
    settings = {
        "ExecStart": f"{_quoted(sys.executable)} -P -m doxa.cli daemon",
        "Environment": _quoted(f"DOXA_HOME={home}"),
        "LoadCredential": f"keys:{keys}".replace("%", "%%"),
    }
    line = re.compile(rf"^({'|'.join(settings)})=.*", re.MULTILINE)
    return line.sub(lambda found: f"{found[1]}={settings[found[1]]}", UNIT.read_text())


def _quoted(text: str) -> str:
    """By systemd.syntax(7), with specifiers switched off."""
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%"))
