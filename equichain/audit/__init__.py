"""Verification, export, reproduction and lineage."""
