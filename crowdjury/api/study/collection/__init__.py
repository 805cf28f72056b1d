"""The operations that collect answers: connecting to a market, launching, running and rehearsing."""
