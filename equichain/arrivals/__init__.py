"""Completing a written plan: forms from their item lists, administrations from the files that arrive, and links."""
