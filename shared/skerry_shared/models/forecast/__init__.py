"""Forecasting from precedents: what followed the past episodes that resemble the present."""
