"""What the user knows, as the search uses it: units, a template, own functions, prices and nesting."""
