"""From the best parameters of the search to findings: groups, the loss, equal optima and residuals."""
