"""Which systems are compared on each item: in pairs, or in sets of three or more."""
