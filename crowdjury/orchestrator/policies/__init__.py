"""Collection policies: how many votes to buy on each unit, when to stop, and whose votes say nothing."""
