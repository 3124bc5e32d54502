"""Holding a table to its spec, with Pandera and Great Expectations."""
