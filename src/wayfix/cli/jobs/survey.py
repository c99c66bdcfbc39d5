"""Survey a map, from files to results."""

import math
from itertools import islice
from pathlib import Path

import numpy as np

from wayfix.cli.jobs.conclusion import conclude
from wayfix.cli.start import parse_numbers
from wayfix.cli.terminal import progress
from wayfix.errors import InputError
from wayfix.evaluation.survey import MASK_VALUES, USUAL_REACH, Finding, survey
from wayfix.formats.edited_maps import SavedMap
from wayfix.formats.logs import read_log
from wayfix.formats.maps import write_mask
from wayfix.formats.tables import write_table
from wayfix.lidar.grid import UNKNOWN
from wayfix.lidar.scan import MAX_RANGE
from wayfix.mapping.motions import scans_in
from wayfix.mapping.result import quietly
from wayfix.report.outcome import Outcome
from wayfix.report.survey import survey_sections

SAMPLED_SCANS = 200
"""From the start of a log, to learn what its lidars see."""


def lidar_of(
    reach: float | None,
    fov: str | None,
    log: Path | None,
    topics: list[str] | None,
    inputs: list[Path | None],
) -> tuple[float, float]:
    """Metres of reach and radians of view: as given, or else those of the log's lidars together."""
    usual_reach, view = USUAL_REACH, math.tau
    if log:
        recording = read_log(log, scan_topics=topics or None)
        inputs += recording.files
        lidars = {
            scan.lidar: scan
            for scan in islice(scans_in(recording, quietly, ""), SAMPLED_SCANS)
            if len(scan.ranges) and scan.range_max > 0
        }
        if not lidars:
            raise InputError(f"{log} starts with no usable scan: give --reach and --fov")
        usual_reach = min(MAX_RANGE, max(scan.range_max for scan in lidars.values()))
        view = min(math.tau, sum(abs(scan.angle_increment) * len(scan.ranges) for scan in lidars.values()))
    if fov is not None:
        view = math.radians(parse_numbers(fov, "--fov", "a number of degrees", (1,))[0].value)
    return usual_reach if reach is None else reach, view


def make_survey(
    site: Path,
    topic: str | None,
    reach: float,
    view: float,
    seed: int,
    folder: Path,
    inputs: list[Path | None],
) -> Outcome:
    """Write the results into `folder`, and add each file that was read to `inputs`."""
    saved = SavedMap(site, topic)
    inputs += saved.files
    found = survey(saved.grid, reach, view, seed, progress)
    write_mask(folder / "mask.yaml", found.mask)
    rows = ([round(cell, 3) if isinstance(cell, float) else cell for cell in each] for each in found.findings)
    write_table(folder / "places.csv", Finding._fields, rows)

    floor = found.mask.cells[found.mask.cells != UNKNOWN]
    shares = {rating: float(np.mean(floor == value)) for rating, value in MASK_VALUES.items()}
    summary = {
        "map": site.name,
        "reach_m": reach,
        "view_rad": view,
        "seed": seed,
        "floor_m2": floor.size * found.mask.resolution**2,
        "places": len(found.findings),
        "spacing_m": found.spacing,
        "shares": shares,
        "boxes": [box._asdict() for box in found.boxes],
    }
    facts = {
        "Lidar": f"{reach:g} m over {math.degrees(view):.0f}°",
        "Floor": f"{summary['floor_m2']:,.0f} m²",
        "Places": f"{len(found.findings):,}, about {found.spacing:.2g} m apart",
    }
    for box in found.boxes[:1]:
        facts["Best box"] = f"at {box.x:.1f}, {box.y:.1f}, helps {box.helps:.0f} m²"
    loose, ambiguous = (
        f"{100 * shares[rating]:.2g}%" if shares[rating] < 0.99 else "all"
        for rating in ("loose", "ambiguous")
    )
    verdict = (
        f"The pose will be loose on {loose} of the floor."
        if shares["loose"]
        else "The pose is nowhere loose."
    )
    if shares["ambiguous"]:
        verdict += f" On {ambiguous} of the floor, a robot with no start must drive to learn where it is."
    elif not shares["loose"]:
        verdict += " A robot with no start finds itself everywhere."
    outcome = Outcome(facts, "", verdict)
    return conclude(folder, f"Survey of {site.name}", summary, outcome, survey_sections(saved.grid, found))
