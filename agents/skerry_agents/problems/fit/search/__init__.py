"""The memetic search of one island, and the data-driven starting values that it draws."""
