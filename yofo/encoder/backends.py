"""What a trained model can be run in. The command line lists it without torch."""

from typing import Literal, get_args

Backend = Literal["auto", "float32", "int8", "torch"]
BACKENDS: tuple[str, ...] = get_args(Backend)
