"""What a unit's kernels can run: names, template arguments, constants and the memory of tensors, followed by call."""
