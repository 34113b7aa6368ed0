"""Sign-off, verification, export and reproduction."""
