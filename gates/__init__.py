"""The judges of a bundle."""
