"""Word lists, and the hashes of the data that is downloaded."""
