"""DataFrames in, frozen results out: verdicts, intervals, agreement, metrics, tables and the report."""
