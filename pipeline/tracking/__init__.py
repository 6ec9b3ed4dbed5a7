"""MLflow: the store, a stage's live run, the registry and the served model."""
