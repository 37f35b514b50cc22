"""The project's own leaderboard, in docs/results."""
