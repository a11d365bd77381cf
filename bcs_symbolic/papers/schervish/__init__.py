"""M. J. Schervish (1981), Asymptotic expansions for correct classification rates in discriminant
analysis.
"""
