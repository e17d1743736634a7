"""The evolution of genomes: where it starts, and how it varies them."""
