"""Inference of a D0L system from one derived word, or from successive ones."""
