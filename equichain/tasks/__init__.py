"""Thin Prefect tasks around the steps."""
