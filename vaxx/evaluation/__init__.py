"""Scores with their intervals, ours and published."""
