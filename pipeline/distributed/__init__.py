"""Ray: the cluster, the training driver and its workers, checkpoints and Ray Data."""
