"""The default for a user's file on five kinds of text, beside its rivals."""
