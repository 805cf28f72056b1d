"""A self-hosted MTurk: the Requester API, the worker site, and the money between them."""
