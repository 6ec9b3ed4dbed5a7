"""The paper's network, with a gate that is taught. This way of training is ours, and not the paper's."""
