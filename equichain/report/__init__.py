"""Stored results as figures and HTML. Nothing here estimates."""
