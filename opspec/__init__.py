"""What is to be computed: contracts, fp64 references, cases and the precision rule."""
