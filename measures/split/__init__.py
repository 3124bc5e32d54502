"""The split into a training part and a holdout."""
