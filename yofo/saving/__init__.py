"""The model folder, its card, and the migrations of older formats."""
