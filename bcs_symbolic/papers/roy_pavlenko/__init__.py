"""A. Roy and T. Pavlenko (2016), Performance accuracy of linear classifiers for two-level
multivariate observations in high-dimensional framework. University of Texas at San Antonio,
College of Business working paper 0001MGST-253-2016.
"""
