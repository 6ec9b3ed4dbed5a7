"""The stages, and what joins them to DVC, Ray, Prefect, MLflow and the command line."""
