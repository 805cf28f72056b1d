"""The operations of the library. They wire the orchestrator, the market and the analysis together."""
