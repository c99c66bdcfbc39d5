"""A map's upright surfaces from above, and a cloud's correlation with them at every place and heading."""

import math

import numpy as np
from scipy import ndimage

from wayfix.arrays import Array
from wayfix.clouds.surfels import FLAT, NORMAL, TILT
from wayfix.compiled import in_threads, kernel

UPRIGHT = 0.7
"""A surface whose normal has less z than this is upright."""
MARGIN = 48
"""Cells from the robot within which a cloud's points are used."""
HEADINGS, QUARTERS = 120, 4
"""A place keeps its best heading in each quarter of a turn, so that a symmetric room keeps its rivals."""
FACINGS = 6
"""Directions of a wall that are told apart, in half a turn. One more image is for points on no wall."""
POINTS, BATCH, BRIGHTEST = 160, 8, 31
"""Points of a cloud that are correlated. A batch of the brightest pixels just fits in a byte."""
SURROUNDINGS = 9
"""Cells across the local mean that is taken off, so that clutter does not attract every cloud."""


class TopView:
    """Of the `surfels`, for a robot between the corners `low` and `high`, in cells of this side."""

    def __init__(self, surfels: Array, low: Array, high: Array, cell: float) -> None:
        self.cell, self._corner = cell, low - (MARGIN + 1) * cell
        self._shape = rows, columns = tuple(np.ceil((high - low) / cell).astype(int) + 2 * MARGIN + 3)
        at = np.floor((surfels[:, :2] - self._corner) / cell).astype(np.int64)
        inside = (at[:, 0] >= 0) & (at[:, 1] >= 0) & (at[:, 0] < rows) & (at[:, 1] < columns)
        surfels, pixels = surfels[inside], (at @ (columns, 1))[inside]
        self._bottom = float(surfels[:, 2].min())
        layers = ((surfels[:, 2] - self._bottom) / cell).astype(np.int64)
        voxels = np.sort(pixels << 24 | layers)
        voxels = voxels[np.diff(voxels, prepend=-1) > 0]
        self._layers = (voxels & (1 << 24) - 1).astype(np.int32)
        self._top = int(self._layers.max())
        self._columns = np.r_[0, np.bincount(voxels >> 24, minlength=rows * columns).cumsum()].astype(
            np.int32
        )
        upright = np.abs(surfels[:, NORMAL + 2]) < UPRIGHT
        surfels, pixels = surfels[upright], pixels[upright]
        facings = np.arctan2(surfels[:, NORMAL + 1], surfels[:, NORMAL]) * (FACINGS / math.pi)
        apart = [
            np.abs((facings - facing + FACINGS / 2) % FACINGS - FACINGS / 2) for facing in range(FACINGS)
        ]
        self._images = np.concatenate(
            [*(self._image(pixels[gap < 0.8]) for gap in apart), self._image(pixels)]
        )

    def _image(self, pixels: Array) -> Array:
        counts = np.bincount(pixels, minlength=math.prod(self._shape)).astype(np.float32).reshape(self._shape)
        usual = np.median(counts[counts > 0]) if len(pixels) else 1
        image = ndimage.gaussian_filter(counts / (counts + usual), 0.6, truncate=2)
        image -= ndimage.uniform_filter(image, SURROUNDINGS)
        return (BRIGHTEST * np.clip(0.3 + 1.3 * image, 0, 1) + 0.5).astype(np.uint8).ravel()

    def peaks(self, surfels: Array, most: int) -> Array:
        """Rows of x, y and yaw at which a level cloud's `surfels` correlate best, the best first."""
        near = np.hypot(surfels[:, 0], surfels[:, 1]) < (MARGIN - 1) * self.cell
        surfels = surfels[near & (np.abs(surfels[:, NORMAL + 2]) < UPRIGHT)]
        if not len(surfels):
            return np.empty((0, 3))
        places = (surfels[:, 0] + 1j * surfels[:, 1]) / self.cell
        order = np.argsort(surfels[:, TILT])
        order = order[np.unique(places[order].round(), return_index=True)[1]]
        order = order[np.linspace(0, len(order) - 1, POINTS).round().astype(int)]
        surfels, yaws = surfels[order], np.arange(HEADINGS)[:, None] * (math.tau / HEADINGS)
        turned = (places[order] * np.exp(1j * yaws)).round()
        facings = (np.arctan2(surfels[:, NORMAL + 1], surfels[:, NORMAL]) + yaws) * (FACINGS / math.pi)
        images = np.where(surfels[:, TILT] < FLAT, facings.round() % FACINGS, FACINGS)
        (rows, columns), first = self._shape, MARGIN * (self._shape[1] + 1)
        offsets = (first + (images * rows + turned.real) * columns + turned.imag).astype(np.int64)
        best = np.zeros((QUARTERS, rows * columns - 2 * first), np.uint32)
        in_threads(_correlate, best.shape[1], self._images, offsets, best, grain=4096)
        pixels, values = _local_maxima(best, columns)
        top = np.argsort(values)[: -most - 1 : -1]
        cells = np.column_stack(np.divmod(pixels[top] + first, columns))
        return np.column_stack([self._corner + (cells + 0.5) * self.cell, yaws[values[top] & 255, 0]])

    def heights(self, points: Array, poses: Array) -> tuple[Array, Array]:
        """For each x, y and yaw of a level cloud: its two best heights, and how many points vote for each."""
        local = np.column_stack([(poses[:, :2] - self._corner) / self.cell, poses[:, 2]])
        scaled = points[:, :3].astype(np.float64) / self.cell
        layers, votes = _vote(self._columns, self._layers, self._shape, self._top, scaled, local)
        return self._bottom + (layers + 0.5) * self.cell, votes


@kernel
def _correlate(first: int, stop: int, images: Array, offsets: Array, best: Array) -> None:
    """Raise `best` to each heading's sum of shifted images, which has the heading in its low byte."""
    sums = np.empty(4096, np.uint16)
    for start in range(first, stop, len(sums)):
        count = min(len(sums), stop - start)
        for heading in range(HEADINGS):
            sums[:] = 0
            for batch in range(0, POINTS, BATCH):
                at = offsets[heading, batch:]
                a = images[at[0] + start :]
                b = images[at[1] + start :]
                c = images[at[2] + start :]
                d = images[at[3] + start :]
                e = images[at[4] + start :]
                f = images[at[5] + start :]
                g = images[at[6] + start :]
                h = images[at[7] + start :]
                for i in range(count):
                    sums[i] += np.uint8(a[i] + b[i] + c[i] + d[i] + e[i] + f[i] + g[i] + h[i])
            out = best[heading * QUARTERS // HEADINGS, start:]
            for i in range(count):
                out[i] = max(out[i], np.uint32(sums[i] << 8 | heading))


@kernel
def _local_maxima(best: Array, columns: int) -> tuple[Array, Array]:
    pixels, values, count = np.empty(best.size // 2, np.int64), np.empty(best.size // 2, np.int64), 0
    for image in best:
        for i in range(columns + 1, len(image) - columns - 1):
            before = max(image[i - 1], image[i - columns - 1], image[i - columns], image[i - columns + 1])
            after = max(image[i + 1], image[i + columns - 1], image[i + columns], image[i + columns + 1])
            if (image[i] > before) & (image[i] >= after):
                pixels[count], values[count], count = i, image[i], count + 1
    return pixels[:count], values[:count]


@kernel
def _vote(
    columns: Array, layers: Array, shape: tuple[int, int], top: int, points: Array, poses: Array
) -> tuple[Array, Array]:
    """Each point votes for the heights that put it in an occupied voxel. All lengths are in cells."""
    heights, counts, votes = np.zeros((len(poses), 2)), np.zeros((len(poses), 2)), np.empty(top + 2 * MARGIN)
    for k in range(len(poses)):
        cos, sin = math.cos(poses[k, 2]), math.sin(poses[k, 2])
        votes[:] = 0
        for i in range(len(points)):
            row = math.floor(poses[k, 0] + cos * points[i, 0] - sin * points[i, 1])
            column = math.floor(poses[k, 1] + sin * points[i, 0] + cos * points[i, 1])
            if 0 <= row < shape[0] and 0 <= column < shape[1] and abs(points[i, 2]) < MARGIN - 2:
                pixel, lowest = row * shape[1] + column, math.floor(MARGIN - points[i, 2])
                upper = MARGIN - points[i, 2] - lowest
                for voxel in range(columns[pixel], columns[pixel + 1]):
                    votes[lowest + layers[voxel]] += 1 - upper
                    votes[lowest + layers[voxel] + 1] += upper
        for rank in range(2):
            peak = 0
            for layer in range(len(votes)):
                peak = layer if votes[layer] > votes[peak] else peak
            heights[k, rank], counts[k, rank] = peak - MARGIN, votes[peak]
            votes[max(peak - 2, 0) : peak + 3] = 0
    return heights, counts
