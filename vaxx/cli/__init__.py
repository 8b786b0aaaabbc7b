"""The `vaxx` command, with one module for each thing that it does."""
