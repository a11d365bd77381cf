"""Designs and their error rates: by a series, by the exact law, or by sampling."""
