"""The Prefect server, deployments, and watching programs for pending work."""
