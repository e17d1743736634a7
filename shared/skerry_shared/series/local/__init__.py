"""Local forecasting methods, which learn from each series alone, for a whole batch of series at once.

A batch is a matrix with one series in each row. The series end together, and NaN fills the front of the
shorter ones. The rolling origins of one series make a batch too.
"""
