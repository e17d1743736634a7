"""What is saved of a result: its JSON, its predictions and a report."""
