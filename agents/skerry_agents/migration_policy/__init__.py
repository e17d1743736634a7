"""Who gets which migrants: topologies, the chromosome bank, selection strategies and authority."""
