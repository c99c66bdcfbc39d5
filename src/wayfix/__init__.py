"""Probabilistic robotics: where am I, where is the target going, and how do I reach it."""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wayfix.clouds.cloud import Cloud
    from wayfix.clouds.map import CloudMap
    from wayfix.errors import InputError
    from wayfix.evaluation.localized import localize
    from wayfix.formats.logs import read_log
    from wayfix.formats.maps import read_map
    from wayfix.lidar.grid import OccupancyGrid
    from wayfix.lidar.scan import Scan
    from wayfix.localization.localizer import Localizer
    from wayfix.poses.estimate import Estimate
    from wayfix.report.notebook import draw

__version__ = "0.3.0"
__all__ = [
    "Cloud",
    "CloudMap",
    "Estimate",
    "InputError",
    "Localizer",
    "OccupancyGrid",
    "Scan",
    "draw",
    "localize",
    "read_log",
    "read_map",
]

# Imported on first use, so that `wayfix --help` does not wait for Numba.
_HOMES = {
    "Cloud": "clouds.cloud",
    "CloudMap": "clouds.map",
    "Estimate": "poses.estimate",
    "InputError": "errors",
    "Localizer": "localization.localizer",
    "OccupancyGrid": "lidar.grid",
    "Scan": "lidar.scan",
    "draw": "report.notebook",
    "localize": "evaluation.localized",
    "read_log": "formats.logs",
    "read_map": "formats.maps",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wayfix' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"wayfix.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__


class _HideOldCoverageFromNumba:
    """Numba's import fails beside a `coverage` before 7.6.1, such as Ubuntu's, which ROS installs.

    This is an import hook, so that Numba still loads no sooner than it is needed.
    """

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        if name != "numba.misc.coverage_support":
            return None
        coverage = import_module("coverage")
        spec: Any = PathFinder.find_spec(name, path)
        if not spec or hasattr(getattr(coverage, "types", None), "TShouldStartContextFn"):
            return None
        execute = spec.loader.exec_module

        def without_coverage(module: Any) -> None:
            sys.modules["coverage"] = None  # type: ignore[assignment]
            try:
                execute(module)
            finally:
                sys.modules["coverage"] = coverage

        spec.loader.exec_module = without_coverage
        return spec


if find_spec("coverage"):
    sys.meta_path.insert(0, _HideOldCoverageFromNumba)
