"""Chooses the unit of the chip for each kernel: the cube for what runs as a product or as attention, else threads."""
