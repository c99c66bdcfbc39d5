"""The options of `wayfix track` that say what the camera is and where it stands."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


Calibration = Annotated[
    Path | None, _option("FILE", "A ROS or OpenCV calibration, or a bag with CameraInfo.")
]
Fov = Annotated[str | None, _option("DEGREES", "Or the field of view: across, or ACROSS,DOWN.")]
Pose = Annotated[
    str | None,
    _option("X,Y,Z,ROLL,PITCH,YAW", "Where the camera is, z up. Pitch looks down; radians, or as in 40deg."),
]
Distance = Annotated[
    float | None, _option("METRES", "Or it squarely faces the targets' plane, this far off.")
]
Head = Annotated[str | None, _option("ANGLES", "Or it is on a robot's head, with these joint angles.")]
Robot = Annotated[str, _option("NAME", "For --head: nao-top, nao-bottom or a URDF file.")]
Link = Annotated[str | None, _option("LINK", "The camera's link in that URDF.")]
Height = Annotated[float, _option("METRES", "The z at which the targets' centres move, or land.")]
