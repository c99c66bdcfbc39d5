"""`wayfix inspect`."""

from wayfix.cli.log_options import (
    BaseFrame,
    ImuTopic,
    LogPath,
    Mount,
    OdomFrame,
    OdomTopic,
    ScanTopics,
    Since,
    Until,
    log_choices,
)
from wayfix.errors import printable

_HEADINGS = {
    "Frames": "Frames. The clock offset is the least time from a stamp to its recording: the delay of\n"
    "transport, plus how far the recorder's clock is ahead. Only a difference between sensors matters."
}


def command(
    log: LogPath,
    since: Since = None,
    until: Until = None,
    scan_topics: ScanTopics = None,
    odom_topic: OdomTopic = None,
    odom_frame: OdomFrame = None,
    base_frame: BaseFrame = None,
    mount: Mount = None,
    imu_topic: ImuTopic = None,
) -> None:
    """Show what a recording holds, and what would go wrong."""
    from wayfix.cli.compiling import on_first_compile
    from wayfix.cli.terminal import note, print_events, print_table, working
    from wayfix.formats.inspection import inspect_log
    from wayfix.report.calibration import learned_rows
    from wayfix.report.timeline import EventTimeline

    choices = log_choices(
        scan_topics, odom_topic, odom_frame, base_frame, mount, imu_topic=imu_topic, since=since, until=until
    )
    with on_first_compile(note), working("Reading"):
        found = inspect_log(log, **choices)
    for title, rows in found.tables.items():
        print_table(_HEADINGS.get(title, title), rows)
    print_table("Learned, with no map", learned_rows(found.learned))
    if found.clock and found.events:
        print_events(EventTimeline(found.clock, found.events).rows())
    elif found.learned.get("distance_scale") or found.learned.get("turn_scale"):
        print("The sensors agree with each other.")
    elif found.clock:
        print(
            "The sensors were not checked: that takes odometry, driving, and scans that are close together."
        )
    for text in found.notes:
        print("Note:", printable(text))
    print(f"Cannot be localized: {printable(found.fault)}" if found.fault else "It can be localized.")
