"""Standard Gaussian maximum likelihood in float64, which shares no code with the plugin.

`pixels` is (n_bands, ...) with any trailing axes, `means` is (n_classes, n_bands), and
`covariances` is (n_classes, n_bands, n_bands).
"""

import json
from pathlib import Path

import numpy as np
from scipy import linalg


def fit_gaussians(pixels, pixel_codes):
    """Return the codes, means and sample covariances of the classes in `pixels` (n_bands, ...).

    `pixel_codes` (...) is positive for training pixels.
    """
    codes = np.unique(pixel_codes[pixel_codes > 0])
    pixels_by_class = [pixels[:, pixel_codes == code].astype(float) for code in codes]
    means = [class_pixels.mean(axis=1) for class_pixels in pixels_by_class]
    covariances = [np.atleast_2d(np.cov(class_pixels)) for class_pixels in pixels_by_class]
    return codes, np.array(means), np.array(covariances)


def read_signature_arrays(path, *keys):
    """Return an array (n_classes, ...) for each of `keys` in the signature file `path`.

    By default, they are the codes, means and covariances, as `fit_gaussians` returns them.
    """
    classes = json.loads(Path(path).read_text("utf-8"))["classes"]
    keys = keys or ("code", "mean", "covariance")
    return [np.array([entry[key] for entry in classes]) for key in keys]


def compute_squared_mahalanobis(pixels, means, covariances):
    """Return the squared Mahalanobis distances (n_classes, ...) of `pixels` from `means`."""
    flat_pixels = pixels.reshape(len(pixels), -1).astype(float)
    squared_distances = []
    for mean, covariance in zip(means, covariances):
        cholesky_factor = np.linalg.cholesky(covariance)
        whitened = linalg.solve_triangular(cholesky_factor, flat_pixels - mean[:, None], lower=True)
        squared_distances.append((whitened**2).sum(axis=0))
    return np.array(squared_distances).reshape(-1, *pixels.shape[1:])


def compute_log_likelihoods(pixels, means, covariances):
    """Return the log densities (n_classes, ...) of `pixels` under `means` and `covariances`."""
    log_determinants = np.linalg.slogdet(2 * np.pi * covariances)[1]
    return -0.5 * (compute_squared_mahalanobis(pixels, means, covariances).T + log_determinants).T


def predict_codes(pixels, codes, means, covariances, priors=1):
    """Return the maximum a posteriori entry of `codes` for each of `pixels`.

    `priors` is (n_classes,), or a scalar for equal priors.
    """
    log_posteriors = (compute_log_likelihoods(pixels, means, covariances).T + np.log(priors)).T
    return codes[log_posteriors.argmax(axis=0)]
