"""Keeping the environment's secrets out of what is logged or shown."""

import os
import re

_SECRET_NAME = re.compile(r"SECRET|PASSWORD|TOKEN$|AUTH_STRING|API_KEY|TEACHER_KEY")
_USER_IN_ADDRESS = re.compile(r"(?<=://)[^/\s]*@")
_SHORTEST = 6  # a shorter value would be found in ordinary words and numbers


def without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST and _SECRET_NAME.search(name):
            text = text.replace(value, "***")
    return _USER_IN_ADDRESS.sub("", text)
