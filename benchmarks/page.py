"""docs/benchmarks.md: a section for each benchmark, under headline figures and a table of contents."""

import re
from pathlib import Path

from benchmarks.harness import BEHIND, FAILED, MISSED, table

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
TOPICS = {
    "Localization": "localization held_out sensors localization_speed long_localizer "
    "node_speed long_node long_bag",
    "Other localizers": "methods evaluate_speed",
    "Mapping": "mapping map_updates survey mapping_speed landmarks landmarks_speed",
    "3-D lidars": "clouds clouds_speed",
    "Filters": "kalman_speed nonlinear_speed particles_speed particle_convergence particle_techniques",
    "Inertial": "inertial inertial_speed",
    "Vision": "detection tracking boxes detection_speed boxes_speed",
    "Arms": "reaching wrong_urdf grasping servo_speed",
    "Every interface": "commands_speed interfaces_speed",
}
NAMES = " ".join(TOPICS.values()).split()
SECTION = re.compile(r"^<!-- (\w+) -->\n(.*?)(?=^<!-- |\Z)", re.MULTILINE | re.DOTALL)
ABOVE_ROW = r"\| What \| wayfix \|( Peer \|)?.*\n(?:\|.*\n)*?"
HEADLINES = [
    ("Median localization error, beside Beluga", "localization", "Median error"),
    ("Found from one long-range scan, beside Beluga", "localization", "Found at the first scan"),
    ("A localizer update, beside Nav2's AMCL", "localization_speed", "Mean update"),
    ("The node's latency, 99th percentile", "node_speed", "Scan to transform, 99th"),
    ("Lidar SLAM, mean error on Intel's relations", "mapping", "90 Intel relations"),
    ("Landmark localization, RMSE", "landmarks", "UTIAS position RMSE, `default`"),
    ("A Kalman step, 4 states", "kalman_speed", "Step by step, 4 states"),
    ("Tilt from an IMU, mean error", "inertial", "Mean tilt"),
    ("Moving-object detection, F-measure", "detection", "Default, mean F-measure"),
    ("Tracking boxes, HOTA", "boxes", "Mean HOTA"),
    ("Simulated grasps at 0.1 m/s", "grasping", "NAO, 0.1 m/s"),
]
"""A label, a section, and how the row begins from which the figures are copied."""
MACHINE = "2 cores of AMD EPYC, Python 3.11.7, Numba 0.68.1"
HEAD = f"""# Benchmarks

`make benchmarks` installs the peers, reruns everything and writes this page, and `ARGS=NAME` reruns one of
the sections named below. Recordings come from the folder that `WAYFIX_DATA` names. A ratio is the peer's time
over ours, taken in turns in one run, on one thread unless stated. A target is met unless it is marked
{MISSED}. Where a section names no machine, it is {MACHINE}.
"""


def rewrite(name: str, text: str) -> None:
    """Replace one benchmark's section."""
    sections = dict(SECTION.findall(PAGE.read_text())) | {name: text}
    contents = [
        f"| {topic} | {', '.join(_link(key, sections[key]) for key in names.split() if key in sections)} |"
        for topic, names in TOPICS.items()
    ]
    body = [f"\n<!-- {key} -->\n{sections[key].strip()}" for key in NAMES if key in sections]
    topics = ["", "| Topic | Sections |", "|---|---|", *contents]
    PAGE.write_text("\n".join([HEAD, table(headlines(sections)), *topics, *body]) + "\n")


def headlines(sections: dict[str, str]) -> list[dict[str, str]]:
    """The first row that matches each of `HEADLINES`, linked to its section."""
    rows = []
    for label, name, start in HEADLINES:
        section = sections.get(name, "")
        if found := re.search(rf"{ABOVE_ROW}\| {re.escape(start)}.*?\|(.*?)\|([^|\n]*)", section):
            ours, peer = found[2].strip(), found[3].strip() if found[1] else ""
            rows.append({"Headline": f"[{label}](#{_anchor(section)})", "wayfix": ours, "Peer": peer})
    return rows


def _anchor(section: str) -> str:
    title = section.partition("\n")[0].removeprefix("## ")
    return re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")


def _link(name: str, section: str) -> str:
    marks = [mark for mark in (MISSED, BEHIND, FAILED) if mark in section]
    return f"[`{name}`](#{_anchor(section)})" + "".join(f" ({mark})" for mark in marks)
