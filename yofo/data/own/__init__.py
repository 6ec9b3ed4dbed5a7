"""A user's own file as a data set: its columns, labels and gold rationales."""
