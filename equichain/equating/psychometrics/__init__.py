"""Statistics of one administration of one form: item analysis, differential item functioning and decision accuracy."""
