"""After a block: what carries the risk, and what this user can change."""
