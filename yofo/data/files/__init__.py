"""The one reader of users' files. It streams, and imports neither torch nor `datasets` up front."""
