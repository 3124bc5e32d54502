"""The sample design: strata and weights."""
