"""3-D lidars: their clouds, a point-cloud map, and how the one is fitted to the other.

On a grid, a cloud is de-skewed and levelled, by the odometry's tilt or else the IMU's, and becomes a scan of
720 beams. A point counts if it has others just over and under it, and is at most 0.8 m over the lidar.

A point-cloud map is thinned, and levelled by its own normals. Each point becomes a surfel, with the plane
that its neighbours fit, at three spacings. The localizer uses it in four ways:

- Registration is robust point-to-plane Gauss-Newton on 900 points, from coarse to fine, with the odometry as
  the prior. The error of the de-skewing velocity is solved for too.
- In the covariance, a direction that has no more information than noisy normals would give, as along a
  tunnel, is left to the odometry. The rest is scaled by how far 24 sectors of the cloud disagree.
- The score is the share of points that lie on the map, without the ground, which fits anywhere. A half is
  what chance gives. A pose far from its prediction loses up to 5 nats.
- The search levels the cloud, correlates its upright surfaces with the map's from above at 120 headings,
  votes for the height, and registers the best 200.
"""
