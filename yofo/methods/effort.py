"""How long a user will wait for a better model. It imports nothing slow, since the command line shows it."""

from typing import Literal

Effort = Literal["fast", "normal", "best"]
FAST, NORMAL, BEST = "fast", "normal", "best"
