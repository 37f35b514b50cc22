"""The word lists and templates."""
