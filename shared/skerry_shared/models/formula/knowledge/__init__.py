"""What the user knows of a formula beforehand: units, a template, and rules for its operators."""
