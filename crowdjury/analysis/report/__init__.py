"""From results to what a paper needs: tables, plots, prose and data."""
