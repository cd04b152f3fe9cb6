"""The authors of bundles."""
