"""A task and a provider that live outside Doxa."""
