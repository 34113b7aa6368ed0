"""A plan and its samples, turned into conversions."""
