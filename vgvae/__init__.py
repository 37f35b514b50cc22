"""The models that bench trains: VGVAE (Chen et al. 2019) and its two baselines."""

__all__: list[str] = []
