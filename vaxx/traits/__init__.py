"""Evidence from an author's account, and from a tweet's emotion and style."""
