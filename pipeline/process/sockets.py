"""Where Ray may keep its sockets."""

import os
import tempfile

# macOS allows a socket's path 103 bytes. Ray adds about 65 to its folder, and that folder's name 14.
_LONGEST_ROOT = 24


def short_temporary_root() -> str:
    usual = tempfile.gettempdir()
    return usual if len(os.fsencode(usual)) <= _LONGEST_ROOT else "/tmp"
