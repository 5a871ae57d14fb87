"""Which views to match, judged from their looks alone, so that the work grows in step with their number."""

import numpy as np
from scipy.cluster.vq import vq

from ...arrays import Array, unit
from .features import Features

PARTNERS = 12
_WORDS = 128


def likely_pairs(features: list[Features], seed: int) -> list[tuple[int, int]]:
    """Each view with the `PARTNERS` most like it, by VLAD (Jegou et al. 2010) with each word normalised."""
    random = np.random.default_rng(seed)
    share = 20_000 // len(features) + 1
    sample = np.concatenate([view.codes[random.permutation(len(view.codes))[:share]] for view in features])
    if len(sample) < _WORDS:
        return []
    sample = sample.astype(np.float32)
    words = sample[random.choice(len(sample), _WORDS, replace=False)]
    for _ in range(5):
        sums, counts = _residuals(sample, words)
        words += sums / np.maximum(counts, 1)[:, None]
    summaries = np.array(
        [unit(_residuals(view.codes.astype(np.float32), words)[0]).ravel() for view in features], np.float32
    )
    summaries -= summaries.mean(axis=0)
    summaries /= np.maximum(np.linalg.norm(summaries, axis=1, keepdims=True), 1e-9)
    pairs = set()
    for first, summary in enumerate(summaries):
        ranked = np.argsort(-(summaries @ summary), kind="stable")
        pairs |= {(min(first, other), max(first, other)) for other in ranked[ranked != first][:PARTNERS].tolist()}
    return sorted(pairs)


def _residuals(descriptors: Array, words: Array) -> tuple[Array, Array]:
    """For each word, the summed offsets of the descriptors nearest to it, and their number."""
    sums = np.zeros(words.shape)
    if not len(descriptors):
        return sums, np.zeros(len(words))
    nearest = vq(descriptors, words)[0]
    np.add.at(sums, nearest, descriptors - words[nearest])
    return sums, np.bincount(nearest, minlength=len(words))
