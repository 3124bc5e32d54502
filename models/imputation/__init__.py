"""The steps around every imputer, and amputation to test them."""
