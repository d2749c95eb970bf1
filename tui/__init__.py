"""The terminal monitor: a client of the daemon."""
