"""One module for each hosted API."""
