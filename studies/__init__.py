"""The three papers' experiments. Nothing here is needed for a release."""
