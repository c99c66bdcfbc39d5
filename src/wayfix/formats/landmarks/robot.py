"""`robot.yaml`: the version of the CSV layout, a car's steering, and what is known of wheels and sensor."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from wayfix.errors import InputError, errors_in
from wayfix.formats.yaml_files import check_version, number, read_yaml, write_yaml
from wayfix.landmarks.sensor import RangeBearing
from wayfix.wheels.steering import Steering
from wayfix.wheels.velocity import VelocityModel

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class RobotModels:
    """A robot's models. `steering` is for a car, whose odometry has steering angles."""

    wheels: VelocityModel = field(default_factory=VelocityModel)
    sensor: RangeBearing = field(default_factory=RangeBearing)
    steering: Steering | None = None


def read_robot(path: Path | str) -> RobotModels:
    """Read `robot.yaml`. What it leaves out keeps its default."""
    content = read_yaml(path)
    with errors_in(path):
        check_version(content, FORMAT_VERSION)
        _check_keys(content, "the file", ("format_version", "steering", "wheels", "sensor"))
        steering = None
        if "steering" in content:
            lengths = _numbers(content["steering"], "steering", ("wheelbase", "encoder"))
            steering = Steering(lengths.get("wheelbase", 0.0), lengths.get("encoder", 0.0))
        return RobotModels(
            _model(content, "wheels", VelocityModel()), _model(content, "sensor", RangeBearing()), steering
        )


def describe(robot: RobotModels) -> dict[str, Any]:
    """What `robot.yaml` holds, besides its version."""
    models: dict[str, Any] = {"wheels": robot.wheels, "sensor": robot.sensor}
    described = {
        name: {**model.errors._asdict(), "noise": model.noise.tolist()} for name, model in models.items()
    }
    return described | ({"steering": asdict(robot.steering)} if robot.steering else {})


def write_robot(path: Path, robot: RobotModels) -> None:
    """Write `robot.yaml`."""
    write_yaml(path, {"format_version": FORMAT_VERSION, **describe(robot)})


def _model(content: dict[Any, Any], name: str, default: Any) -> Any:
    section = content.get(name) or {}
    errors = _numbers(section, name, (*default.errors._fields, "noise"))
    return replace(
        default, errors=default.errors._replace(**errors), noise=section.get("noise", default.noise)
    )


def _numbers(section: Any, name: str, keys: Collection[str]) -> dict[str, float]:
    _check_keys(section, name, keys)
    return {key: number(value, f"{name}: {key}") for key, value in section.items() if key != "noise"}


def _check_keys(section: Any, name: str, keys: Collection[str]) -> None:
    unknown = [key for key in section if key not in keys] if isinstance(section, dict) else [section]
    if unknown:
        raise InputError(f"{name} takes the keys {', '.join(keys)}, and not {unknown[0]!r:.60}")
