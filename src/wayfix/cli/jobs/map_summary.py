"""What `wayfix map` says of its maps and their parts."""

from collections import Counter
from typing import Any

from wayfix.mapping.result import Mapping
from wayfix.poses.events import Event
from wayfix.report.curves import error_facts
from wayfix.report.mapping import CHANGES


def parts_of(maps: list[Mapping], files: list[str], names: list[str]) -> list[dict[str, Any]]:
    found = [(part, mapping, file) for mapping, file in zip(maps, files) for part in mapping.parts]
    return [
        {
            "log": names[part.log],
            "start_s": part.start,
            "time": mapping.times[part.rows.start],
            "scans": part.rows.stop - part.rows.start,
            "break": part.cause or None,
            "map": file,
        }
        for part, mapping, file in sorted(found, key=lambda row: (row[0].log, row[0].start))
    ]


def notes_on_breaks(parts: list[dict[str, Any]]) -> list[str]:
    """Each of the `parts_of` that begins at a break in its log."""
    return [
        f"{part['log']} has a break at {part['start_s']:,.0f} s (stamp {part['time']:.1f}): {part['break']}. "
        f"What follows is in {part['map']}."
        for part in parts
        if part["break"]
    ]


def notes_on_others(maps: list[Mapping], files: list[str], names: list[str]) -> list[str]:
    """Each map that stands apart from the first."""
    notes = []
    for mapping, file in zip(maps[1:], files[1:]):
        what = " and ".join(f"{names[part.log]} from {part.start:,.0f} s" for part in mapping.parts)
        why = f", as {mapping.apart}" if mapping.apart else ""
        unsound = f" It is unsound: {mapping.fault}." if mapping.fault else ""
        notes.append(
            f"{what} could not be joined to {files[0]}{why}, and is a separate map: {file}.{unsound}"
        )
    return notes


def events_of(maps: list[Mapping]) -> list[Event]:
    """What the sensors' checks found, in order."""
    return sorted({event for mapping in maps for part in mapping.parts for event in part.events})


def notes_on_events(maps: list[Mapping], names: list[str]) -> list[str]:
    """Each thing that they found in each log, once."""
    parts = [part for mapping in maps for part in mapping.parts]
    return list(
        dict.fromkeys(f"{names[part.log]}: {event.message}" for part in parts for event in part.events)
    )


def facts_of(summary: dict[str, Any]) -> dict[str, object]:
    (width, height), missing = summary["size"], summary["scans"] - summary["placed"]
    closures = "" if summary["poses"] or summary["filter_only"] else f", {summary['closures']} loop closures"
    unplaced = f", {missing:,} with no pose" if missing else ""
    facts = {"Scans": f"{summary['scans']:,} in {summary['duration']:,.0f} s{unplaced}"}
    if summary["sound"]:
        facts["Path"] = f"{summary['distance']:,.0f} m{closures}"
        facts["Map"] = f"sound, {width:.0f} x {height:.0f} m at {100 * summary['resolution']:g} cm"
    else:
        facts["Map"] = "rejected"
    if len(summary["parts"]) > 1:
        facts["Parts"] = f"{len(summary['parts'])}, " + (
            "in one map" if summary["maps"] == 1 else f"in {summary['maps']} separate maps"
        )
    if summary["changes"] is not None:
        counts = Counter(change["kind"] for change in summary["changes"])
        facts["Changes"] = (
            "; ".join(f"{name}: {counts[kind]}" for kind, (name, _) in CHANGES.items() if counts[kind])
            or "none"
        )
    return {**facts, **error_facts(summary.get("error"))}
