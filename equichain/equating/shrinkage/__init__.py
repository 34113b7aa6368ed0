"""Steadying a small sample's link with what is known of other links."""
