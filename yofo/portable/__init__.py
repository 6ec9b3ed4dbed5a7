"""Explaining without torch. An export holds a copy of this package, and of what it imports."""
