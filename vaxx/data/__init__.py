"""Tweets, users and edges: reading them, fetching them and generating them."""
