"""How the daemon is started: by a client that needs one, or with --stay by `doxa daemon`."""

import sys

from doxa.daemon.main import main

if __name__ == "__main__":
    main(on_demand="--stay" not in sys.argv)
