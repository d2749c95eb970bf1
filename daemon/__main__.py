"""How the daemon is started: by a client that needs one, or with --stay by `doxa daemon`."""

import sys

from doxa.startup import start_lean

if __name__ == "__main__":
    start_lean()
    # httpx does without its own command if that fails to import, and it brings Rich and Pygments.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    from doxa.daemon.main import main

    main(on_demand="--stay" not in sys.argv)
