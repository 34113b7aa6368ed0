"""What a publication depends on, each form's state, and `publish`, `keep`, `diff` and `score`."""
