"""Grouped folds, cross-fitting and the test for distribution shift."""
