"""Results to tables."""

__all__: list[str] = []
