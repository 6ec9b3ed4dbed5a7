"""All that answers without torch. An export holds a plain copy, so its imports are relative."""

from .model import load

__all__ = ["load"]
