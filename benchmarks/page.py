"""docs/benchmarks.md: a section for each benchmark, under a table of contents."""

import re
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
TOPICS = {
    "Localization": "localization sensors localization_speed long_localizer node_speed long_node long_bag",
    "Other localizers": "methods monte_carlo_speed evaluate_speed",
    "Mapping": "mapping mapping_speed map_updates map_updates_speed survey landmarks landmarks_speed",
    "3-D lidars": "clouds clouds_speed",
    "Filters": "kalman_speed nonlinear_speed particles_speed particle_convergence particle_techniques",
    "Inertial": "inertial inertial_speed",
    "Vision": "detection tracking boxes detection_speed boxes_speed",
    "Arms": "reaching wrong_urdf grasping servo_speed",
    "Every interface": "commands_speed interfaces_speed",
}
NAMES = " ".join(TOPICS.values()).split()
SECTION = re.compile(r"^<!-- (\w+) -->\n(.*?)(?=^<!-- |\Z)", re.MULTILINE | re.DOTALL)
HEAD = """# Benchmarks

`make benchmarks` installs the peers, reruns everything and writes this page. `python -m benchmarks NAME`
reruns one section. Recordings come from the folder that `WAYFIX_DATA` names. A ratio is the peer's time
over ours, taken in turns in one run, on one thread unless the row says otherwise. A target that is
missed is marked **no**.

| Topic | Sections |
|---|---|"""


def rewrite(name: str, text: str) -> None:
    """Replace one benchmark's section."""
    sections = dict(SECTION.findall(PAGE.read_text())) | {name: text}
    contents = [
        f"| {topic} | {'; '.join(_link(sections[key]) for key in names.split() if key in sections)} |"
        for topic, names in TOPICS.items()
    ]
    body = [f"\n<!-- {key} -->\n{sections[key].strip()}" for key in NAMES if key in sections]
    PAGE.write_text("\n".join([HEAD, *contents, *body]) + "\n")


def _link(section: str) -> str:
    title = section.partition("\n")[0].removeprefix("## ")
    anchor = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
    marks = {"**no**": " (**a target is missed**)", "behind the peer": " (**a peer is ahead**)"}
    return f"[{title}](#{anchor})" + "".join(mark for sign, mark in marks.items() if sign in section)
