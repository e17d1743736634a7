"""From a fitted model to its uncertainty, for any model that can give its residuals and their Jacobian.

Everything works on batches of small problems at once, since a table may hold thousands of groups.
`estimation.estimate` is the way in, and `shared_parameters.fit_jointly` the way to a fit of groups.
"""
