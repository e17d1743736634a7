"""A formula as a row of genes: its normal form, and the ways to and from a tree and onto the tape."""
