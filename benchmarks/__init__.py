"""Speed measurements. `make bench` prints them all."""
