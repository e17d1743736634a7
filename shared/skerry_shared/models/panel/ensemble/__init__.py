"""The members that forecast a panel, and the band around their weighted mean."""
