"""The built-in tasks, with the corpora and tree algorithms that they need."""

__all__: list[str] = []
