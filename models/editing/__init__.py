"""Making rows meet the edit rules."""
