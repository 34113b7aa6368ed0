"""The steps of a run, a module for each stage, and the cache that decides which must be done. None uses Prefect."""
