def down() -> None:
    """Stop what `yofo up` started."""
    from pipeline.services import supervisor

    supervisor.down()
