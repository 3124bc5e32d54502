"""The spec, with a file for each of its sections."""
