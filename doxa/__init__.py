"""Does a model answer like these people, and for whom does it fail?"""

from importlib import import_module

from doxa import api
from doxa.api import Run, export, pack, plan, replay, run, status
from doxa.errors import DoxaError, InputError
from doxa.version import __version__

__all__ = [
    "DoxaError",
    "InputError",
    "Run",
    "__version__",
    "export",
    "pack",
    "plan",
    "replay",
    "report",
    "run",
    "sql",
    "status",
]

# Two functions share their names with subpackages. Python binds a subpackage to its name only when
# it is first imported, so that happens here, before the functions take the names.
import_module("doxa.report")
import_module("doxa.sql")
report = api.report
sql = api.sql
