"""The scoring script that comes with the recordings: it draws the trials, spoils the input and scores."""

import importlib.util
import sys
from types import ModuleType

from benchmarks.harness import UnavailableError, data_folder

BUILDINGS = ("intel", "csail", "fr079", "aces", "acapulco")


def load_referee(name: str = "referee") -> ModuleType:
    path = data_folder().parent / "tools" / f"{name}.py"
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.exists() or spec is None or spec.loader is None:
        raise UnavailableError(f"{path} is missing")
    sys.path.append(str(path.parent))  # one referee imports another
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
