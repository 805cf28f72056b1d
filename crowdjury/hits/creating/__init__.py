"""Making a study's folder from the user's files."""
