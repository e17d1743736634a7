"""The variation operators of symbolic regression."""
