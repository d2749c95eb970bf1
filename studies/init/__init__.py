"""A first study file, for `doxa init` to write."""
