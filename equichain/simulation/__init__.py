"""Simulated populations and resampling studies."""
