"""Equating in memory, with no Prefect and no store."""
