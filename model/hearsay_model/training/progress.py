"""The interface through which long work reports its progress."""


class Progress:
    """A progress display that shows nothing. A real one overrides both methods."""

    def step(self, name: str, total: int | None = None) -> None:
        """Start a step of `total` units of work."""

    def advance(self, count: int = 1) -> None:
        """Count units of the current step as done."""
