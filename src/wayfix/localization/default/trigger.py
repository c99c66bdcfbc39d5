"""The relocalization trigger: "cluttered as usual" against "perhaps somewhere else"."""

from wayfix.localization.default.settings import TrackerSettings


class SearchTrigger:
    """Watches the shortfall: how much less the best hypothesis scores than a perfect map would give."""

    def __init__(self, parts: int, settings: TrackerSettings) -> None:
        self._settings, self._parts, self._next, self._updates = settings, parts, 0, 0
        self.usual = self._searched_at = settings.first_shortfall
        self.restart()

    def restart(self) -> None:
        """No earlier search counts any more."""
        self.unsearched = 0
        """Parts of the map that the search under way has yet to see."""
        self._views, self._scans = self._settings.revisit, 0  # since the last search began
        self._excess = 0.0  # shortfall beyond the usual, summed over the views since then

    def unusual(self, shortfall: float) -> bool:
        """Is this scan worse than this place usually gives?"""
        return shortfall > self.usual + self._settings.margin

    def due(self, score: float, shortfall: float, views: float, settled: bool, broken: bool) -> bool:
        """Is a search due, or under way, after this many more `views`?

        `settled` says that one hypothesis leads all else, and `broken` that the scan does not fit the last.
        """
        settings, margin = self._settings, self._settings.margin
        self._views, self._scans, self._updates = self._views + views, self._scans + 1, self._updates + 1
        self._searched_at += views / settings.relapse * (self.usual - self._searched_at)
        # Search at once if the scan is suddenly worse than at the last search. If the doubt only lasts,
        # wait until the view is fresh, or the same search would find the same places.
        sudden = shortfall > self._searched_at + (margin if broken or score < 2 * margin else settings.alarm)
        self._excess = max(self._excess + views * (shortfall - self.usual - margin), 0.0)
        lasting = not settled or score < -settings.tie or self._excess > 6 * margin
        fresh = self._views >= settings.revisit or self._scans >= settings.patience
        if not self.unsearched and (sudden or (lasting and fresh)):
            self.unsearched, self._views, self._scans, self._excess = self._parts, 0.0, 0, 0.0
            self._searched_at = max(shortfall, self.usual)
        return self.unsearched > 0

    def next_part(self) -> int | None:
        """The part of the map to search now, or None for all of it."""
        if self._updates == 1 and self._parts <= self._settings.first_parts:
            self.unsearched = 0
            return None
        self.unsearched, self._next = self.unsearched - 1, (self._next + 1) % self._parts
        return self._next

    def accept(self, shortfall: float, views: float) -> None:
        """The pose is trusted, so this shortfall is the clutter of the place."""
        self.usual += views / self._settings.memory * (shortfall - self.usual)
