"""What every layer needs at the border with the user: errors, text files, atomic writes, child processes."""
