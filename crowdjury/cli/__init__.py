"""The command line: the only place that prints or exits. Modules import the library inside their commands."""
