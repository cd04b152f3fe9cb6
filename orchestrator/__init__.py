"""The command line, settings, the graph and reports."""
