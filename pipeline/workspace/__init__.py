"""A workspace on disk: its paths, links, records and fingerprints."""
