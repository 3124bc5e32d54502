"""Exact nearest-neighbour search on encoded rows."""
