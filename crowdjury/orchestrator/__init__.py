"""The requester: publishes, polls, reviews and pays through the plain MTurk API."""
