"""The baselines that `train.method` can name: one network chooses words, and another classifies them."""
