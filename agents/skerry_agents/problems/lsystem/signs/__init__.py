"""Integer least squares for the signs between the letters of given rules."""
