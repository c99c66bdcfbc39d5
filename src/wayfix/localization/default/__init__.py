"""The default method: a few Gaussian hypotheses, each scan-matched, and a search when they fail.

The belief is up to a hundred hypotheses, one weight for every other place, and one for being off this map.
docs/contributing.md has the equations of those weights. For each scan, `tracker` does this:

1. Predict by the odometry's step. Where the lidar has not confirmed that, a slip and a stall are tried too.
2. Register. The scan is downsampled to one ray for each 15 cm of outline, so that a person beside the robot
   does not outvote a far wall. Starts spread over each prediction climb to the nearest mode by robust
   Gauss-Newton, against lines fitted to the map's cells. A lidar faster than 11 Hz is registered and scored
   at about that rate, and only fitted as in step 5 in between. A map finer than 5 cm is matched through a
   5 cm table, with the lines fitted to its own cells.
3. Score. Each ray is traced through the map. One that ends in free space is only someone in the way. One that
   passes through a wall, or ends just beside one, counts strongly against the pose.
4. Search, if the scan scores much less than this place usually does. Every pose on a lattice of 0.4 m and 3°
   is scored, and the best few thousand are matched. On a large map each update searches one part, of fixed
   size, so no update stalls and a replay repeats exactly.
5. Judge. What skew the odometry left is fitted against the map, and the integrity monitor gives the status.
6. Learn the lidar's noise and the map's changes, only while tracking with no rival. A change counts once four
   views agree. It only softens the penalty for rays there and never adds to a score, so it cannot confirm a
   wrong pose. A loss or a jump undoes all changes.
"""
