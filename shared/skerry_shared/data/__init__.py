"""Tables: typed columns, their times and precision, and the rules about rows."""
