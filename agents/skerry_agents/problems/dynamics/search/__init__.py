"""The search for equations: candidate rates, and the pick among systems of them."""
