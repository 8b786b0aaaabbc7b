"""Estimators that combine several kinds of evidence."""
