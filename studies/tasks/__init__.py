"""One folder for each task. No shared code imports them: see `doxa.plugins`."""
