"""How long work tells its caller where it is."""


class Progress:
    """Says nothing. A caller that wants to know overrides both methods."""

    def step(self, name: str, total: int | None = None) -> None:
        pass

    def advance(self, count: int = 1) -> None:
        pass
