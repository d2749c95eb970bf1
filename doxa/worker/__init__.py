"""Child processes, for work that could crash the daemon or hold it up."""
