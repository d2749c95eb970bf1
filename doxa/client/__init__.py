"""How commands, the monitor and the Python API talk to the daemon."""
