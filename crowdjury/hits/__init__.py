"""What is asked of workers: the study file, inputs, sampling, tests and answers. No database, no network."""
