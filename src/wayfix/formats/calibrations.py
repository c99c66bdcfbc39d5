"""A robot's calibration of its camera and arm, as a versioned YAML file."""

from dataclasses import fields
from os import PathLike
from pathlib import Path

import numpy as np

from wayfix.errors import InputError, errors_in
from wayfix.formats.yaml_files import check_version, number, read_yaml, write_yaml
from wayfix.servo.calibration import HandEyeCalibration

FORMAT_VERSION = 1
FIELDS = [field.name for field in fields(HandEyeCalibration)]


def write_calibration(path: str | PathLike[str], calibration: HandEyeCalibration) -> None:
    """Save each field under its name, after `format_version`."""
    values = {name: np.asarray(getattr(calibration, name)).tolist() for name in FIELDS}
    write_yaml(Path(path), {"format_version": FORMAT_VERSION, **values})


def read_calibration(path: str | PathLike[str]) -> HandEyeCalibration:
    """The calibration that `write_calibration`, or `wayfix grasp`, saved."""
    values = read_yaml(Path(path))
    with errors_in(path):
        check_version(values, FORMAT_VERSION)
        if missing := [name for name in FIELDS if name not in values]:
            raise InputError(f"it has no {missing[0]}: give a calibration.yaml that `wayfix grasp` wrote")
        if not isinstance(values["names"], list):
            raise InputError("names must be a list of the joints")
        values |= {name: number(values[name], name) for name in ("delay", "residual")}
        values["names"] = tuple(map(str, values["names"]))
        return HandEyeCalibration(**{name: values[name] for name in FIELDS})
