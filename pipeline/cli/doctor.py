def doctor() -> None:
    """Check this set-up, and say what to mend."""
    from pipeline.services import diagnosis

    diagnosis.diagnose()
