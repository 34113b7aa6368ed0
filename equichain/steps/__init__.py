"""The pipeline's steps and their keys, free of Prefect."""
