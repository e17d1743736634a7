"""Child processes that take a worker's turns, where its threads would wait for Python's interpreter lock."""
