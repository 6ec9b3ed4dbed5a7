"""The paper: its model and selectors, the two-phase baselines, and skewed pre-training."""
