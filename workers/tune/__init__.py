"""Makes a bundle that has passed faster. It is told each candidate's time, and judges none."""
