"""The default synthesizer. Begin with `sequence.py`."""
