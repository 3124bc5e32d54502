"""The home: stored stages, the ledger, and the releases."""
