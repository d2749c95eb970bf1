"""Run every benchmark at its default size, one after the other, or those that are named."""

import subprocess
import sys
from pathlib import Path


def main(names):
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    names = names or [file.stem for file in files if "argparse" in file.read_text()]
    failed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    return f"Failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
