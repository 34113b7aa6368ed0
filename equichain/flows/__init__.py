"""Prefect flows and deployments: the order of work only."""
