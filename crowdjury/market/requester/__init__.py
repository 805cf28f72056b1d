"""The Requester API, as botocore's `mturk` model defines it."""
