"""The baselines in which one network chooses words, and another classifies them."""
