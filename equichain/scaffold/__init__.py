"""Drafting a plan from data files alone, for `equichain init`."""
