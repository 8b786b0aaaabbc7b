"""What a study does with labels: shares over time, and what to label next."""
