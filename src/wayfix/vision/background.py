"""What the default detector knows of the empty scene, and how it learns more."""

import math

import cv2
import numpy as np
from numpy import float32, uint8, uint16

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel
from wayfix.vision.lighting import fit_lighting, medians

DEVIATIONS = float32(3.0)
"""A pixel's tolerance is this many of its mean absolute deviations, 2.4 sigma for Gaussian noise..."""
FLOOR = float32(8.0)
"""...and this many grey levels, for what compression and flicker do now and then."""
JUMP = float32(4.0)
"""Grey levels beyond its tolerance: a pixel that moves so far from the brightness it held has jumped."""

RATE = 5
"""The weight of one frame. Rates are in 256ths, so the background remembers about fifty frames."""
SWAY_RATE = uint8(25)
"""How fast the deviation grows at a pixel that jumps between the colours around it."""
FLICKER_RATE = uint8(1)
"""And at one that jumps to other colours: only a slow and endless flicker gets anywhere."""
BLINK, BLINKING = uint8(12), 70
"""A pixel's blink level gains BLINK when it leaves or rejoins the background, and loses one a frame. Above
BLINKING, which takes some seven quick flips, the pixel is a ripple and no target."""
SETTLING = 3
"""A pixel has settled after this many still frames, plus a quarter of those that confirmed its background."""
SWAY = 0.01
"""Of the picture's diagonal: how far leaves are taken to move."""
DYNAMIC = 5.0
"""Grey levels: a neighbourhood that deviates by this much more than noise holds something that sways."""
SAMPLES = 600
"""Pixels from which the noise and the lighting are measured."""
PAIRED = 5
"""Pixels: far enough apart that a codec has not made their noise the same."""
MEDIAN_TO_MEAN = float32(0.85)
"""A Gaussian's median absolute deviation, over its mean absolute deviation."""
GOLDEN = (math.sqrt(5) - 1) / 2
"""Its multiples spread evenly, and line up with no pattern in the picture."""


class Background:
    """For each pixel and channel, a mean and a mean absolute deviation. Pictures are (channels, h, w)."""

    def __init__(self, planes: Array) -> None:
        self.mean = planes.astype(float32)
        self.deviation = np.zeros_like(self.mean)
        self.noise: Array = np.zeros(len(planes), float32)
        """The whole picture's deviation, below which no pixel's is believed."""
        self.still = np.zeros(planes.shape[1:], uint16)
        """For how many frames each pixel has kept its brightness."""
        self.settled = np.zeros(planes.shape[1:], bool)
        """Whether that is long, beside the time for which its background was confirmed."""
        self.frames = 1
        self._confirmed = np.zeros(planes.shape[1:], uint8)
        """In how many frames each pixel has agreed with its mean, up to 255."""
        self._blink_level, self._changed = np.zeros_like(self._confirmed), np.zeros_like(self.settled)
        self._held = planes[0].copy()
        """Each pixel's brightness after its last jump."""
        self._samples = np.unique((np.arange(SAMPLES) * GOLDEN % 1 * planes[0].size).astype(int))
        self.refresh()
        _transform(self.mean, np.eye(len(planes), len(planes) + 1, dtype=float32))  # compile now, not mid-run

    def refresh(self) -> None:
        """Note the grey `picture`, the colours near each pixel (`low` to `high`), and what is `static`."""
        side = 2 * math.ceil(SWAY * math.hypot(*self.still.shape)) + 1
        square, pictures = np.ones((side, side), uint8), [cv2.convertScaleAbs(plane) for plane in self.mean]
        self.picture = pictures[0]
        self.low = np.array([cv2.erode(picture, square) for picture in pictures])
        self.high = np.array([cv2.dilate(picture, square) for picture in pictures])
        deviation = cv2.blur(cv2.convertScaleAbs(self.deviation[0]), (2 * side, 2 * side))
        self.static = deviation <= min(int(2 * self.noise[0] + DYNAMIC), 255)

    def follow_lighting(self, planes: Array, excluded: Array) -> None:
        """Follow a change in the whole picture's light, and measure its noise, outside `excluded`."""
        free = self._samples[~excluded.ravel()[self._samples]]
        samples = free if len(free) > len(self._samples) / 10 else self._samples
        frame, mean = planes.reshape(len(planes), -1), self.mean.reshape(len(planes), -1)
        before = mean.take(samples, 1)
        if (lighting := fit_lighting(before, frame.take(samples, 1).astype(float32))) is not None:
            _transform(self.mean, lighting.astype(float32))
            if np.abs(mean.take(samples, 1) - before).mean() > FLOOR / 2:
                self.refresh()
        # Uneven light is no noise, and cancels between a pixel and one a few places on.
        here, there = (
            frame.take(at, 1, mode="wrap") - np.minimum(mean.take(at, 1, mode="wrap"), 255)
            for at in (samples, samples + PAIRED)
        )
        alone, paired = medians(np.abs([here, here - there]))
        self.noise = np.minimum(alone, paired / float32(math.sqrt(2))) / MEDIAN_TO_MEAN

    def adopt(self, planes: Array, where: Array) -> None:
        """Start again from the frame's colours at the pixels `where`."""
        np.copyto(self.mean, planes, where=where)
        np.copyto(self.deviation, 0, where=where)
        np.copyto(self._confirmed, 0, where=where)

    def learn(self, planes: Array, changed: Array, novel: Array, moving: Array, unobserved: Array) -> None:
        """Take in a frame. The mean learns nothing under what is `moving`, and nothing does if `unobserved`.

        `changed` pixels are out of tolerance, and `novel` ones have colours that are not found nearby.
        """
        self.frames += 1
        jumped = np.empty_like(changed)
        _jumps(planes[0], self.deviation[0], self.noise[0], self._held, jumped.view(uint8))
        excluded = moving | unobserved
        agrees = ~(changed | excluded)
        self._confirmed = cv2.add(self._confirmed, agrees.view(uint8))
        _age(self.still, (jumped | unobserved).view(uint8), self._confirmed, self.settled.view(uint8))

        rate = uint8(max(RATE, 256 // self.frames))
        learns = agrees | (self._blinks(changed) & ~unobserved)
        follows = learns | (self.settled & ~excluded)  # shade that has come to stay is background too
        growth = (jumped & ~unobserved).view(uint8) * ((~novel).view(uint8) * SWAY_RATE + FLICKER_RATE)
        rates = follows.view(uint8) * rate, np.maximum(learns.view(uint8) * rate, growth)
        _learn(planes, self.mean, self.deviation, self.noise, *rates)

    def _blinks(self, changed: Array) -> Array:
        """Where pixels keep leaving the background and coming back, as ripples do. A target does it once."""
        flips, self._changed = (changed ^ self._changed).view(uint8), changed
        self._blink_level = cv2.add(self._blink_level - (self._blink_level > 0), flips * BLINK)
        return self._blink_level > BLINKING


@fast_kernel
def tolerance(deviation: float32, noise: float32) -> float32:
    """How far from its mean a pixel of the background may be."""
    return DEVIATIONS * max(deviation, noise) + FLOOR


@fast_kernel
def _transform(mean: Array, lighting: Array) -> None:
    """Apply an affine map of colours to every pixel, in place."""
    channels, height, width = mean.shape
    lit = np.empty((channels, width), float32)
    for y in range(height):
        for c in range(channels):
            offset = lighting[c, channels]
            for x in range(width):
                lit[c, x] = offset
            for source in range(channels):
                gain = lighting[c, source]
                for x in range(width):
                    lit[c, x] += gain * mean[source, y, x]
        for c in range(channels):
            for x in range(width):
                mean[c, y, x] = max(lit[c, x], float32(0))


@fast_kernel
def _jumps(luma: Array, deviation: Array, noise: float32, held: Array, jumped: Array) -> None:
    """Mark the pixels that have left the brightness they `held`, and let them hold the new one."""
    for y in range(luma.shape[0]):
        for x in range(luma.shape[1]):
            seen, last = luma[y, x], held[y, x]
            jump = abs(float32(seen) - float32(last)) > tolerance(deviation[y, x], noise) + JUMP
            jumped[y, x] = jump
            held[y, x] = last ^ ((last ^ seen) & -uint8(jump))  # `seen if jump else last`, with no branch


@fast_kernel
def _age(still: Array, reset: Array, confirmed: Array, settled: Array) -> None:
    """Count one more `still` frame, or start from 0 where `reset` is 1, and mark what has `settled`."""
    for y in range(still.shape[0]):
        for x in range(still.shape[1]):
            frames = uint16((min(still[y, x], uint16(0xFFFE)) + 1) & (reset[y, x] - 1))
            still[y, x], settled[y, x] = frames, frames >= uint16(SETTLING + (confirmed[y, x] >> 2))


@fast_kernel
def _learn(
    planes: Array, mean: Array, deviation: Array, noise: Array, mean_rate: Array, deviation_rate: Array
) -> None:
    """Running means, with Huber's clip so that one wild frame moves nothing far."""
    channels, height, width = planes.shape
    unit, tiny = float32(1 / 256), float32(1e-6)  # `tiny` keeps clear of denormal numbers, which are slow
    for c in range(channels):
        least = noise[c]
        for y in range(height):
            for x in range(width):
                residual, spread = float32(planes[c, y, x]) - mean[c, y, x], deviation[c, y, x]
                most = tolerance(spread, least)
                clipped = min(max(residual, -most), most)
                mean[c, y, x] += unit * float32(mean_rate[y, x]) * (clipped + tiny)
                deviation[c, y, x] += unit * float32(deviation_rate[y, x]) * (abs(clipped) + tiny - spread)
