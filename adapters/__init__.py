"""The built-in encoders. Each imports its heavy libraries only when it is used."""

__all__: list[str] = []
