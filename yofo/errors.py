"""What a user is meant to read: the one kind of error, and the log."""

import logging

from yofo.runtime.errors import UserError, suggest

__all__ = ["UserError", "log", "suggest"]

log = logging.getLogger("yofo")
