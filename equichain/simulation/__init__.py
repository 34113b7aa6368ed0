"""Simulated populations and programs, and the demo."""
