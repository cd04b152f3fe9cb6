"""Where bundles build and run."""
