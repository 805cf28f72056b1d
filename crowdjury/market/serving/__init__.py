"""The parts of a served market: its application, gateway, background process and ways to be reached."""
