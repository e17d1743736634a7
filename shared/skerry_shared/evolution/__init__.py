"""Populations, survival and island settings, for any kind of genome."""
