"""Where is the robot, and what is the map?

`slam.build_map` takes these steps:

1. Front end. The localizer's odometry gives each step, checked and calibrated. The scan is matched from there
   to the last 20 key frames, and de-skewed by the matched path. A key frame is kept every 0.5 m or 0.4 rad.
   If the calibration changed on the way, the log is matched again.
2. Breaks. Where the clock jumps, the fit drops or the robot stands, the key frames before and after are
   compared with each other.
3. Filter. A Rao-Blackwellized particle filter, with the scan-matched proposal and selective resampling. Maps
   are tiles of 32 x 32 cells, which particles share until one writes.
4. Closures. Where the filter's path or the graph comes back near itself, the localizer's search runs on a map
   of the earlier visit. A closure is kept if nine key frames fit there, no other pose fits nearly as well,
   and it adds little to the graph's cost.
5. Placement. A whole-map search proposes where a part lies on another, or on the old map. It is followed from
   there frame by frame, and the matches become edges of the graph.
6. Pose graph. Gauss-Newton, with a Cauchy loss on closures. Its steps are the front end's, so an error of the
   filter does not reach the map.
7. Refinement. Each key frame is aligned, line to line, with its neighbours and with up to 24 frames from the
   first visits to places nearby, all in one problem.
8. Drawing. A cell is occupied if a quarter of the beams that reach it end there, which clears people away.
   The longer the robot stands, the fewer of its scans are drawn.
9. Updating. An epoch is 20 scans, and an old map's cell changes if three quarters of the epochs that saw it
   agree. A thing under 0.65 m across needs three epochs.
"""
