"""From bytes to rows of cells: text, workbooks, Parquet and NumPy files."""
