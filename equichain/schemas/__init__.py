"""The plan's model, row rules and Great Expectations suites."""
