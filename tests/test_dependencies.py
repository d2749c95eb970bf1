"""What Doxa imports, it declares. `.ci/lower-bounds` tries the oldest versions that it allows."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.test_layout import ROOT, SOURCE

NOT_LISTED = {"open_clip", "torch", "ray", "pydantic_core"}
"""They come with an extra, or in the one version that pydantic pins."""


def test_every_import_is_a_declared_dependency():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", line)[0] for line in listed}
    code = "\n".join(text for name, text in SOURCE.items() if name.endswith(".py"))
    found = re.findall(r"(?m)^ *(?:import (\w+)[\w.]*(?: as \w+)?$|from (\w+)[\w.]* import )", code)
    modules = {"".join(names) for names in found} - sys.stdlib_module_names - NOT_LISTED - {"doxa"}
    packages = packages_distributions()
    owners = {m: {p.lower().replace("_", "-") for p in packages[m]} for m in modules}
    assert "markupsafe" in owners
    assert [module for module, names in owners.items() if not names & declared] == []
