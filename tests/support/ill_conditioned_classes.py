"""Gaussian classes and pixels that expose rounding error in the scorers."""

import numpy as np

N_PIXELS = 3000
N_OUTLIERS = 20
N_BOUNDARY_PAIRS = 300
N_BISECTIONS = 18


def generate_ill_conditioned_classes(seed):
    """Return means (n_classes, n_bands), covariances and pixels (n_bands, N_PIXELS) for `seed`.

    The covariances are ill-conditioned and differ in scale, the means may be far from zero, and an
    odd `seed` gives each band different units. The first pixels are outliers.
    """
    rng = np.random.default_rng(seed)
    n_bands = rng.choice([1, 2, 3, 6, 13, 40])
    n_classes = rng.choice([2, 3, 8, 20, 60])
    random_matrices = rng.normal(size=(n_classes, n_bands, n_bands))
    rotations = np.array([np.linalg.qr(matrix)[0] for matrix in random_matrices])
    factors = rotations * 10 ** rng.uniform(-rng.choice([0.5, 1.5, 4]), 0, (n_classes, 1, n_bands))
    factors *= 10 ** rng.uniform(-rng.choice([0.1, 3]), 0, (n_classes, 1, 1))
    band_scales = 10 ** rng.uniform(-7, 4, n_bands) if seed % 2 else np.ones(n_bands)
    factors *= band_scales[:, None]
    means = (rng.normal(size=(n_classes, n_bands)) + rng.choice([0, 1e3, 1e6])) * band_scales
    labels = rng.integers(n_classes, size=N_PIXELS)
    noise = rng.normal(size=(N_PIXELS, n_bands))
    pixels = means[labels] + np.einsum("nij,nj->ni", factors[labels], noise)
    pixels[:N_OUTLIERS] = means[0] + 1e4 * band_scales * rng.normal(size=(N_OUTLIERS, n_bands))
    return means, factors @ factors.transpose(0, 2, 1), pixels.T


def append_boundary_pixels(pixels, predict_labels):
    """Return `pixels` (n_bands, n_pixels), and pairs on either side of a decision boundary.

    The pairs are found by bisection with the function `predict_labels`.
    """
    starts = pixels[:, :N_BOUNDARY_PAIRS]
    ends = pixels[:, N_BOUNDARY_PAIRS : 2 * N_BOUNDARY_PAIRS]
    for _ in range(N_BISECTIONS):
        midpoints = (starts + ends) / 2
        same_label_mask = predict_labels(midpoints) == predict_labels(starts)
        starts = np.where(same_label_mask, midpoints, starts)
        ends = np.where(same_label_mask, ends, midpoints)
    return np.hstack([pixels, starts, ends])
