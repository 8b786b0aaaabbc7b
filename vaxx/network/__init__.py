"""Evidence from an author's place in the network."""
