"""The knowledge base: platform profiles, cards and the API catalogue."""
