"""One module per back end. Knows nothing of studies."""
