"""The character-level multi-task autoencoders of Brunner et al. (2018)."""

__all__: list[str] = []
