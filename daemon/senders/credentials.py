"""Keys that the daemon finds for itself, when no client has handed them over."""

import os
from pathlib import Path


def find_key(variable: str) -> str | None:
    """From systemd's credentials, where the file has the variable's name.

    Never from the environment, which is that of whichever shell happened to start the daemon.
    """
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        for file in Path(folder).iterdir():
            # A folder loaded as the credential "keys" gives files named keys_NAME.
            if file.name in (variable, f"keys_{variable}"):
                return file.read_text().strip()
    return None
