"""Scoring rationales and predictions."""
