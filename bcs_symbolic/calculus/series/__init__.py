"""Series for smooth functions and probabilities, as some symbols grow in proportion."""
