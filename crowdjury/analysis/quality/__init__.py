"""How far the votes can be trusted: agreement, position bias, each worker's record, and the screening of workers."""
