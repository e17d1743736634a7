"""The search for each rate on the weak form, which the islands divide among them."""
