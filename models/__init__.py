"""Synthesizers, imputers and missingness, on data frames and without Prefect."""

from .interface import impute, impute_multiple, inject, synthesize
from .synthesis.protected import Protected

__all__ = ["Protected", "impute", "impute_multiple", "inject", "synthesize"]
