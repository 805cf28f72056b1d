"""A self-hosted MTurk: the Requester API, a worker site and recruiters. It knows nothing of studies."""
