"""A robot's calibration of its camera and arm, as a versioned YAML file."""

from dataclasses import fields
from os import PathLike
from pathlib import Path

import numpy as np
import yaml

from wayfix.errors import InputError
from wayfix.formats.yaml_files import number, read_yaml
from wayfix.servo.calibration import HandEyeCalibration

FORMAT_VERSION = 1
FIELDS = [field.name for field in fields(HandEyeCalibration)]


def write_calibration(path: str | PathLike[str], calibration: HandEyeCalibration) -> None:
    """Save each field under its name, after `format_version`."""
    values = {name: np.asarray(getattr(calibration, name)).tolist() for name in FIELDS}
    text = yaml.safe_dump(
        {"format_version": FORMAT_VERSION, **values}, sort_keys=False, default_flow_style=None
    )
    Path(path).write_text(text, encoding="utf-8")


def read_calibration(path: str | PathLike[str]) -> HandEyeCalibration:
    """The calibration that `write_calibration`, or `wayfix grasp`, saved."""
    values = read_yaml(Path(path))
    if (version := number(values.get("format_version", 1), f"{path}: format_version")) != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version:g}, and this wayfix reads {FORMAT_VERSION}: upgrade it"
        )
    if missing := [name for name in FIELDS if name not in values]:
        raise InputError(f"{path} has no {missing[0]}: give a calibration.yaml that `wayfix grasp` wrote")
    if not isinstance(values["names"], list):
        raise InputError(f"{path}: names must be a list of the joints")
    values |= {name: number(values[name], f"{path}: {name}") for name in ("delay", "residual")}
    values["names"] = tuple(map(str, values["names"]))
    try:
        return HandEyeCalibration(**{name: values[name] for name in FIELDS})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
