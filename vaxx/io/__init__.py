"""Bytes to tables and back: formats, columns, values and writing."""
