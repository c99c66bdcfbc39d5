"""Where is a moving target going?

One tracker serves blobs, boxes and points.

1. Each target has an interacting multiple model (IMM) filter: Kalman filters from gentle to violent, mixed by
   how well they predict. So there is no process noise to tune.
2. Detections go to targets by the likeliest assignment on place and size, against the density of clutter.
3. Each target has a track score, the log-odds that it exists. Detections raise it by their fit and score, and
   misses lower it, less so behind another detection. A high score confirms a target, and a low one drops it.
4. In a picture, an unseen target is reported only while its place is known to about its own size. It ends
   when its patience runs out or it leaves the picture.
5. With a camera or blobs, a second filter estimates the state in the world from the target's detections.

Blobs need more care:

- Fragments in line are joined. Targets that share one blob coast until they part.
- A new target must also travel: both opposite edges by 2% of the diagonal, and further among other
  unconfirmed blobs, as in a tree. One under 1.5% of the picture needs four blobs, and waits up to 1.5 s to
  come wholly into view. A larger one that is cut off is followed by its visible part.
- A centroid's noise grows when the blob's size or shape changes, and across any edge that cuts it. A target
  coasts with more than a tenth behind ignored pixels or, if it is small, beyond the picture's edge.
"""

from wayfix.tracking.boxes import BoxTracker
from wayfix.tracking.points import PointTracker
from wayfix.tracking.track import Landing, Track
from wayfix.tracking.tracker import Tracker

__all__ = ["BoxTracker", "Landing", "PointTracker", "Track", "Tracker"]
