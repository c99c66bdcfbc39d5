"""Where is a moving target going?"""

from wayfix.tracking.boxes import BoxTracker
from wayfix.tracking.points import PointTracker
from wayfix.tracking.track import Landing, Track
from wayfix.tracking.tracker import Tracker

__all__ = ["BoxTracker", "Landing", "PointTracker", "Track", "Tracker"]
