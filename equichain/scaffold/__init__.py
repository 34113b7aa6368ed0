"""Drafting a plan from data files, for `equichain init`, and more entries for it, for `equichain add`."""
