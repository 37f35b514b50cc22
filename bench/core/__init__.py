"""What every other part shares. It imports nothing else of ours."""

__all__: list[str] = []
