"""The hyperparameters of one forecaster: their ranges, what a user fixes of them, and their wording."""
