"""The method of analogs: find the past windows that resemble the present, and what followed them."""
