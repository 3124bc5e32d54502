"""Random streams. Randomness is always an argument, and each use has a stream of its own."""

import hashlib
import secrets

import numpy as np


def stream(*names: object) -> np.random.Generator:
    """A random stream of its own for each list of names, such as a seed, a stage and a column."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(repr(names).encode()).digest()))


def seed_or_random(seed: int | None) -> int:
    return secrets.randbits(128) if seed is None else seed
