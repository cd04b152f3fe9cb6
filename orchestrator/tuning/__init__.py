"""The graph's `tune` step: times candidates, takes them through the gates again, and keeps the fastest."""
