"""Classical disclosure control for real records."""
