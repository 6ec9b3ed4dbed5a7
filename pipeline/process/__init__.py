"""A process's entry point, errors, locks and redaction."""
