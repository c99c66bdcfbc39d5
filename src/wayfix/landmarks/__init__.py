"""Point landmarks and the sensors that see them.

The default method, with a map or without:

1. A filter with broad noise makes a first path: `mht` in a map, and `fastslam2` with none.
2. Gauss-Newton fits the poses, any unmapped landmarks and the systematic errors to the whole run. A robust
   loss discounts outliers and slips.
3. Between its steps, EM learns how the noise grows with speed, turning and range, and how it is correlated.
   Sightings from one spot count for ten moments at most.
4. If many sightings stay unexplained, it starts over with what it learned. An identity that is seldom where
   the map has it, such as a swapped marker, is then matched by position.
"""
