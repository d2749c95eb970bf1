"""Ready studies, one TOML file each."""

from pathlib import Path

PRESETS = {file.stem: file for file in sorted(Path(__file__).parent.glob("*.toml"))}
