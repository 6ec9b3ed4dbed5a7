"""The default for a user's file on eight kinds of text, beside its rivals."""
