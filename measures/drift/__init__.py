"""Whether an edition has drifted from the last accepted one."""
