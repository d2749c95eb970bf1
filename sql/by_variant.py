"""Copies of macros that work within each variant of the prompt, so that none is written twice.

A file in `views/by_variant/` may call NAME_by_variant for any macro NAME. Where no file has that
name, it is NAME with each of its calls replaced likewise, down to the files that do.
"""

import re
from collections.abc import Mapping

from doxa.sql.names import CALL, calls_in

SUFFIX = "_by_variant"


def copies(bodies: Mapping[str, str]) -> dict[str, str]:
    """The bodies of the copies that these macros call for, by the name of each one's original."""
    calls = {name: calls_in(body) for name, body in bodies.items()}
    varying = {name.removesuffix(SUFFIX) for name in bodies if name.endswith(SUFFIX)}
    while callers := {name for name in calls.keys() - varying if calls[name] & varying}:
        varying |= callers

    def replaced(call: re.Match[str]) -> str:
        return call[0] + SUFFIX if call[0] in varying else call[0]

    made: dict[str, str] = {}
    wanted = [call for name in bodies if SUFFIX in bodies[name] for call in calls[name]]
    while wanted:
        name = (called := wanted.pop()).removesuffix(SUFFIX)
        if called not in bodies and name in bodies and name not in made:
            made[name] = CALL.sub(replaced, bodies[name])
            wanted += calls_in(made[name])
    return dict(sorted(made.items()))
