"""Users' files, turned into score tables."""
