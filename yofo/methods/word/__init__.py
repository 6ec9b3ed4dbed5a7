"""The model whose words vote."""
