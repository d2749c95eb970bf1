"""Does a model answer like these people, and for whom does it fail?"""

__version__ = "0.1.0"
