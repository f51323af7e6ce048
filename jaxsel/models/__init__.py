"""Subsets of columns to fit statistics. Nothing here knows a criterion or a search."""
