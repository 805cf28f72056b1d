"""The data and systems of the noun-compound papers, and corpus overlap."""
