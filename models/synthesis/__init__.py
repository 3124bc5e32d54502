"""The steps around every synthesizer: pre-treatment, structure and post-processing."""
