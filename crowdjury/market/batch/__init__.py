"""What the requester site did: a template and a table of inputs go in, and a results file comes out."""
