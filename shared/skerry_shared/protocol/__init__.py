"""Jobs, results and messages, and the bus that carries them."""
