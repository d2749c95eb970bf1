"""The keys of a study file, and the templates that it may hold."""
