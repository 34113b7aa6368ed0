"""The order of work, and the Prefect flows that follow it."""
