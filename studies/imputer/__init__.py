"""Muraoka and Kimura's study of the masked Transformer."""
