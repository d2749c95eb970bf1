"""Apart from `doxa` itself, so that the modules which it imports can read this too."""

__version__ = "0.2.0"
