"""A map that is to be updated: read for what it really knows, and written back pixel for pixel."""

from pathlib import Path

import numpy as np
from PIL import Image

from wayfix.formats.bags.recording import is_bag
from wayfix.formats.maps import (
    UNKNOWN_GREY,
    grey_of,
    map_files,
    occupancy_of_grey,
    open_image,
    read_grid,
    write_map,
)
from wayfix.formats.yaml_files import read_yaml, write_yaml
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid


class SavedMap:
    """In the map's `grid`, a saver's grey is unknown even where `free_thresh` makes it free."""

    def __init__(self, path: Path, topic: str | None = None) -> None:
        self.grid, self.files, self._fields = read_grid(path, topic), map_files(path), {}
        if is_bag(path):
            return
        self._fields = read_yaml(path)
        self._occupancy = occupancy_of_grey(self._fields, path)
        with open_image(self.files[1]) as image:
            self._grey = grey_of(image)[::-1]
        self._grey_loads_as_free = (
            self._occupancy[UNKNOWN_GREY] == FREE == self._occupancy[-1] and UNKNOWN_GREY in self._grey
        )
        if self._grey_loads_as_free:
            cells = np.where(self._grey == UNKNOWN_GREY, UNKNOWN, self.grid.cells)
            self.grid = OccupancyGrid(cells, self.grid.resolution, self.grid.origin)

    def write_updated(self, path: Path, updated: OccupancyGrid) -> None:
        """Write `updated`, which covers `grid`, with the old thresholds and, where unchanged, greys."""
        if not self._fields:
            write_map(path, updated)
            return
        left, bottom = (round(corner) for corner in updated.to_cells(self.grid.origin)[:2])
        old = np.s_[bottom : bottom + self._grey.shape[0], left : left + self._grey.shape[1]]
        same = updated.cells[old] == self.grid.cells
        unknown = UNKNOWN_GREY if self._grey_loads_as_free else self._grey_for(UNKNOWN, UNKNOWN_GREY)
        states = [updated.cells == FREE, updated.cells == OCCUPIED]
        greys = [self._grey_for(FREE, 254), self._grey_for(OCCUPIED, 0)]
        grey = np.select(states, greys, unknown).astype(np.uint8)
        grey[old][same] = self._grey[same]
        # Where no grey means unknown, as in the "scale" mode, a transparent pixel does.
        clear = (
            (updated.cells == UNKNOWN)
            & (self._occupancy[grey] != UNKNOWN)
            & ~(self._grey_loads_as_free & (grey == unknown))
        )
        image = path.with_suffix(".png" if clear.any() else ".pgm")
        pixels = np.dstack([grey, ~clear * np.uint8(255)]) if clear.any() else grey
        Image.fromarray(pixels[::-1]).save(image)
        moved = {"origin": [*updated.origin[:2], self._fields["origin"][2]]} if left or bottom else {}
        write_yaml(path, self._fields | {"image": image.name} | moved)

    def _grey_for(self, state: int, usual: int) -> int:
        """The `usual` grey if it reads as `state`, or else the middle one of those that do."""
        greys = np.flatnonzero(self._occupancy == state)
        return usual if usual in greys or not len(greys) else int(greys[len(greys) // 2])
