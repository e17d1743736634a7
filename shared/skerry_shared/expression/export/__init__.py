"""An expression for other programs: LaTeX, SymPy, Python and spreadsheets."""
