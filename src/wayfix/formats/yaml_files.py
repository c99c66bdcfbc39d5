"""The one YAML reader and writer. Only plain values are built, and only once the limits are checked."""

import math
import re
from pathlib import Path
from typing import Any

import yaml

from wayfix.errors import InputError

MAX_BYTES = 2_000_000
"""A hundred times Nav2's whole parameter file."""
MAX_DEPTH = 32
MAX_VALUES = 200_000
"""An alias counts as all that it stands for."""


class _Loader(yaml.SafeLoader):
    """Reads 5e-2 as a number, as ROS does. YAML 1.1 would want 5.0e-2."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"), list("-+.0123456789")
)


def read_yaml(path: Path | str) -> dict[Any, Any]:
    """The keys and values of a YAML file."""
    with open(path, "rb") as file:
        source = file.read(MAX_BYTES + 1)
    if len(source) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for YAML: is it the right file?")
    try:
        _check_limits(source)
        content = yaml.load(source, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not YAML text: give a .yaml file, saved as UTF-8") from None
    except (ValueError, LookupError, AttributeError) as error:  # past a limit, or a value unlike its tag
        raise InputError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no `key: value` lines (each colon needs a space after it)")
    return content


def write_yaml(path: Path | str, content: dict[Any, Any]) -> None:
    """Write the keys in their order, with each list of numbers in brackets, as ROS's files have them."""
    Path(path).write_text(yaml.safe_dump(content, sort_keys=False, default_flow_style=None), encoding="utf-8")


def check_version(content: dict[Any, Any], known: int) -> None:
    """Refuse a file whose `format_version`, which is 1 if it is left out, is not the `known` one."""
    if (version := number(content.get("format_version", 1), "format_version")) != known:
        raise InputError(f"it has format version {version:g}, and this wayfix reads {known}: upgrade it")


def number(value: Any, place: str) -> float:
    """A YAML value as a finite number, quoted or not. The error starts with `place`."""
    try:
        if not isinstance(value, bool) and math.isfinite(parsed := float(value)):
            return parsed
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{place} must be a number such as 0.05, not {value!r:.60}")


def _check_limits(source: bytes) -> None:
    values = 0
    open_at: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(source, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_at.append((event.anchor, values))
            sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_at.pop()
            sizes[anchor] = values - before
            continue
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_at) > MAX_DEPTH:
            raise ValueError(f"the YAML nests deeper than the limit of {MAX_DEPTH} levels")
        if values > MAX_VALUES:
            raise ValueError(f"the YAML holds more than the limit of {MAX_VALUES:,} values")
