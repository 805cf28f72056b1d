"""The report's tables. Each function yields the finished sheets of one kind for an evaluation."""
