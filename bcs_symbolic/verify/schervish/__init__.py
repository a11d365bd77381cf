"""The true value of each quantity that Schervish states."""
