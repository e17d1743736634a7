"""Forecasts for a table of many series, each of which draws on the precedents in all of them."""
