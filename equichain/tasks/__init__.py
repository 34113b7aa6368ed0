"""A named, typed Prefect task for each stage, and what a run shows in Prefect."""
