"""Latitude and longitude as metres."""

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters import checks


def east_north_up(places: ArrayLike, origin: ArrayLike) -> Array:
    """Metres from `origin`. A place is a latitude and longitude in degrees and a height, all on WGS 84."""
    from pymap3d import geodetic2enu

    rows, origin = checks.unmasked(places, "places"), checks.vector(origin, "origin", 3)
    if rows.shape[-1:] != (3,) or abs(origin[0]) > 90 or (abs(rows[..., 0]) > 90).any():
        raise InputError(
            "a place must be a latitude within 90 degrees, a longitude and a height, in that order"
        )
    return np.stack(geodetic2enu(*np.moveaxis(rows, -1, 0), *origin), axis=-1)
