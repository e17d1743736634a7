"""Guess the Parikh matrix, which counts the letters in each rule, and read the rest off the series."""
