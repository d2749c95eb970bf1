"""How a client starts the daemon."""

from doxa.daemon.main import main

if __name__ == "__main__":
    main(on_demand=True)
