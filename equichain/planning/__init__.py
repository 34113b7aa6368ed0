"""Choosing a method and a sample size: `study` and `forecast`."""
