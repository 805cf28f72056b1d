"""The formats that a table can come in, each read into cells of text."""
