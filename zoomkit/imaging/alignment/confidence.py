"""How far each pixel of an aligned pair can be trusted."""

import cv2
import numpy as np

from zoomkit.imaging.alignment.geometry import blur
from zoomkit.imaging.picture import quantise

# Each of these alone halves the confidence.
_DIFFERENCE = 0.05  # of the display range, where the image is flat and clean
_FLOW = 1.0  # input pixels
_FAINT = 0.004  # a gradient that noise alone can give


def confidence(wide: np.ndarray, tele: np.ndarray) -> np.ndarray:
    """(h, w) in [0, 1] for two display-encoded, colour-matched views (3, h, w) on the input's grid."""
    # Edges differ even in a perfect pair: a lens blurs light, not encoded values, and cameras sharpen.
    # The wide view's contrast bounds the allowance, so that an edge which only one view has excuses nothing.
    contrast = np.minimum(_contrast(tele), 2 * _contrast(wide))
    wide, tele = (blur(image, 1) for image in _match_blur(wide, tele))
    difference = blur(abs(wide - tele).max(axis=0), 1)
    noise = min(float(np.percentile(difference, 25)), _DIFFERENCE / 3)
    photometric = difference / (_DIFFERENCE + 2 * noise + 0.8 * contrast)
    geometric = _visible_flow(wide.mean(axis=0), tele.mean(axis=0)) / _FLOW
    trust = np.exp2(-(photometric**2) - geometric**2).astype(np.float32)
    # Close the gaps in a doubtful region, where a moved object happens to match its background.
    trust = cv2.morphologyEx(trust, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    return cv2.erode(trust, np.ones((3, 3), np.uint8))


def _match_blur(wide: np.ndarray, tele: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Soften the sharper view to the other, or the detail that methods should recover would count as error."""

    def mismatch(sigma: float) -> float:
        return float(abs(blur(wide[1], -sigma) - blur(tele[1], sigma)).mean())

    sigma = min((0, 0.5, 0.7, 0.9, 1.1, 1.4, 1.8, 2.3, 3, -0.5, -0.8, -1.2), key=mismatch)
    return blur(wide, -sigma), blur(tele, sigma)


def _contrast(rgb: np.ndarray) -> np.ndarray:
    """The local deviation of the channel that varies most."""
    return np.sqrt((blur(rgb * rgb, 2) - blur(rgb, 2) ** 2).max(axis=0).clip(0))


def _visible_flow(wide: np.ndarray, tele: np.ndarray) -> np.ndarray:
    """The residual flow across edges, in pixels. Along an edge or on a flat area it is unknown and harmless."""
    flow, (down, across) = dense_flow(wide, tele), np.gradient(wide)
    xx, xy, yy = blur(across * across, 2), blur(across * down, 2), blur(down * down, 2)
    x, y = flow[..., 0], flow[..., 1]
    return np.sqrt((xx * x * x + 2 * xy * x * y + yy * y * y).clip(0) / (xx + yy + _FAINT**2)) * (xx + yy > _FAINT**2)


def dense_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(h, w, 2), x first: where each pixel of one grey image lies in another, by OpenCV's DIS."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    estimator.setFinestScale(0 if first.size < 1_000_000 else 1)
    pad = 16  # DIS refuses small images
    images = [np.pad(quantise(image, np.uint8), pad, mode="reflect") for image in (first, second)]
    flow = estimator.calc(images[0], images[1], np.zeros((*images[0].shape, 2), np.float32))
    return flow[pad:-pad, pad:-pad]
