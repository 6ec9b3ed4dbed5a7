import numpy as np

from yofo.runtime.calibration import Familiarity, unit_length


def test_skipping_clusters_finds_the_same_far_texts_as_comparing_with_all():
    random = np.random.default_rng(0)
    centres, vectors = unit_length(random.normal(size=(201, 16))), random.normal(size=(500, 16))
    clusters = Familiarity(centres, 0.63)
    is_far = clusters.is_far(vectors)
    assert 50 < is_far.sum() < 450
    assert (is_far == (clusters.similarity(vectors) < clusters.threshold)).all()
