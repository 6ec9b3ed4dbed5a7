"""params.yaml: its keys, its presets and its validation."""
