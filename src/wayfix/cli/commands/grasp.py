"""`wayfix grasp`."""

from pathlib import Path
from typing import Annotated

import typer

from wayfix.cli.options import DEFAULT_OUT, Detector, Out, Seed, option
from wayfix.cli.start import parse_numbers
from wayfix.errors import InputError

_METHODS = "relu (the default) or sigmoid, trained on the spot, or dls for damped least squares."
_CAMERA_ERROR = "Turn the simulated camera this far, and shift it 1 cm. Radians, or as in 5deg."
_SIMULATED = {"trials", "speed", "grey", "link_scale", "observe_hand", "camera_error", "urdf"}
_REAL = {"camera", "table"}


def command(
    context: typer.Context,
    out: Out = DEFAULT_OUT,
    trials: Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="Simulated passes.")] = 10,
    speed: Annotated[float, option("M_PER_S", "Of the target: 0, or 0.01 to 1.")] = 0.05,
    urdf: Annotated[Path | None, option("FILE", "Simulate this arm, of five joints or more.")] = None,
    hand: Annotated[str | None, option("LINK", "With --urdf: the hand, if it has no usual name.")] = None,
    base: Annotated[str | None, option("LINK", "With --urdf: the link that stands still.")] = None,
    camera_error: Annotated[str, option("ANGLE", _CAMERA_ERROR)] = "2deg",
    calibration: Annotated[Path | None, option("FILE", "Use this calibration.yaml, and make none.")] = None,
    no_calibrate: Annotated[
        bool, typer.Option("--no-calibrate", help="Trust the camera's pose and the URDF.")
    ] = False,
    seed: Seed = 0,
    controller: Annotated[Path | None, option("FILE", "From `wayfix train`.")] = None,
    method: Annotated[str | None, option("NAME", _METHODS)] = None,
    detector: Detector = "default",
    grey: Annotated[
        bool | None, typer.Option("--grey/--colour", help="The frames: grey for vibe, else colour.")
    ] = None,
    no_predict: Annotated[
        bool, typer.Option("--no-predict", help="Aim where the target was last seen.")
    ] = False,
    link_scale: Annotated[float, option("X", "Simulate an arm this many times its URDF's size.")] = 1.0,
    observe_hand: Annotated[
        bool, typer.Option("--observe-hand", help="Simulate an outside observation of the hand.")
    ] = False,
    nao: Annotated[
        str | None, option("ADDRESS", "MOVE the real NAO at HOST[:PORT], for one attempt.")
    ] = None,
    camera: Annotated[Path | None, option("FILE", "With --nao: its bottom camera's lens.")] = None,
    table: Annotated[
        float | None, option("METRES", "With --nao: the table's height in the torso's frame.")
    ] = None,
) -> None:
    """Calibrate an arm's camera, and grasp a target that moves or rests.

    It does so in simulation, with NAO's right arm, unless it is given a URDF or a robot's address.
    """
    from wayfix.cli.jobs import grasp
    from wayfix.cli.terminal import finish, job
    from wayfix.sim.grasp.trials import Conditions

    for name in sorted(_REAL if nao is None else _SIMULATED):
        if getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE":
            raise InputError(
                f"--{name.replace('_', '-')} {'needs' if nao is None else 'does not go with'} --nao"
            )
    if (hand or base) and not urdf:
        raise InputError("--hand and --base name links of a URDF: give one with --urdf")
    if calibration and no_calibrate:
        raise InputError("give --calibration or --no-calibrate, not both")
    (angle,) = parse_numbers(camera_error, "--camera-error", "an angle, in radians or as in 5deg", (1,))
    grey = detector == "vibe" if grey is None else grey
    conditions = Conditions(
        speed, detector, grey, not no_predict, link_scale, observe_hand, angle.radians(), not no_calibrate
    )
    servo = grasp.ServoOptions(controller, method, seed, calibration)
    with job(out, [controller, camera, urdf, calibration], optional=grasp.OPTIONAL) as folder:
        if nao is None:
            workcell = grasp.read_workcell(urdf, hand, base) if urdf else None
            arm = urdf.name if urdf else "NAO"
            outcome = grasp.simulate(folder, servo, conditions, trials, workcell, arm)
        else:
            outcome = grasp.grasp_for_real(folder, servo, conditions, grasp.Hardware(nao, camera, table))
    finish(out, outcome)
