"""Synthesizers, imputers and missingness, on data frames and without Prefect."""

from .interface import impute, impute_multiple, inject, synthesize

__all__ = ["impute", "impute_multiple", "inject", "synthesize"]
