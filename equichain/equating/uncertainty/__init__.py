"""Standard errors: how each sampling unit moves a link, and how those moves add up along a chain."""
