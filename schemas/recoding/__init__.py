"""A spec's `mask`: global recoding and top-coding, and what they do to a table's description."""
