"""What every stage does around its own work."""
