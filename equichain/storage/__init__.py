"""Objects, step records and publications."""
