"""Poses and angles, as people type them."""

import math
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from wayfix.errors import InputError

FULL_TURN = 6.3
"""Radians, rounded up as people do. An angle past this was surely meant in degrees."""
_POSES = "X,Y,YAW (radians, or degrees as in 90deg), X,Y,QZ,QW or X,Y,Z,QX,QY,QZ,QW"
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)(°|deg(?:rees?)?)?")


class Number(NamedTuple):
    """One of the numbers that `flag` was given."""

    value: float
    in_degrees: bool
    flag: str

    def radians(self) -> float:
        """The number as an angle."""
        if self.in_degrees:
            return math.radians(self.value)
        if abs(self.value) > FULL_TURN:
            typed = f"{self.value:g}"
            raise InputError(
                f"{self.flag} has an angle of {typed} radians: if that is degrees, write {typed}deg"
            )
        return self.value


def parse_numbers(text: str, flag: str, form: str, counts: Collection[int]) -> list[Number]:
    """The numbers in `text`, which must be as many as one of `counts`. `form` describes them in an error."""
    bare = re.sub(r"\s+(?=°|deg)", "", text.lower().replace("\N{MINUS SIGN}", "-").strip(" ()[]"))
    matches = [_NUMBER.fullmatch(word) for word in re.split(r"\s*[,;x]\s*|\s+", bare)]
    numbers = [Number(float(match[1]), bool(match[2]), flag) for match in matches if match]
    finite = all(math.isfinite(number.value) for number in numbers)
    if not (all(matches) and finite and len(numbers) in counts):
        raise InputError(f"{flag} must be {form}, with a point for decimals, not {text!r:.80}")
    return numbers


def parse_start(text: str, flag: str = "--start", whole: bool = False) -> Any:
    """x, y and yaw from any of the forms that `--start` takes. A quaternion need not be normalized.

    If the `whole` pose is of use, seven numbers stay as they are, unless they are level at z = 0 as RViz's.
    """
    x, y, *turn = numbers = parse_numbers(text, flag, _POSES, (3, 4, 7))
    not_angles = (x, y) if len(turn) == 1 else numbers
    if any(number.in_degrees for number in not_angles):
        raise InputError(f"{flag} must be {_POSES}, not {text!r:.80}")
    if len(turn) == 1:
        return x.value, y.value, turn[0].radians()
    qx, qy, qz, qw = [0.0, 0.0, *(number.value for number in turn)][-4:]
    if not 0.5 <= math.hypot(qx, qy, qz, qw) <= 1.5:
        raise InputError(f"{flag} {text!r:.80} ends in a quaternion far from unit length: give {_POSES}")
    if whole and len(numbers) == 7 and (qx or qy or turn[0].value):
        return tuple(number.value for number in numbers)
    from wayfix.geometry.spatial import Transform  # not before it is needed, or --help would load Numba

    return Transform(x.value, y.value, 0.0, qx, qy, qz, qw).planar()
