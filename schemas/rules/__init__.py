"""The rule language, and the edit rules, skips and formulas that are written in it."""
