"""Sano and Minami's study of the VAE."""
