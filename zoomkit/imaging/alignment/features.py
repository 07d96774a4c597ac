"""A first homography from SIFT matches."""

import cv2
import numpy as np

from zoomkit.imaging.alignment.geometry import Unaligned, corners, magnify, shift, shrink, transform
from zoomkit.imaging.picture import Picture, quantise
from zoomkit.tiling import Box

_SIDE = 1400  # of the images that SIFT sees
_FEWEST, _PLENTY = 10, 40


def match_features(wide: Picture, tele: Picture) -> np.ndarray:
    """The map from the wide view's pixels to the tele view's."""
    tele_points, tele_descriptors = _detect(tele, 1)
    if len(tele_points) < _FEWEST:
        raise Unaligned("the tele view is featureless")
    best, most, seen = np.eye(3), 0, 0
    # At a high zoom the overlap is a speck in the whole wide view, so its middle is tried as well.
    for share in (1, 1 / 2, 1 / 4):
        wide_points, wide_descriptors = _detect(wide, share)
        seen = max(seen, len(wide_points))
        if len(wide_points) < _FEWEST:
            continue
        candidates = cv2.BFMatcher().knnMatch(wide_descriptors, tele_descriptors, k=2)
        distinct = [first for first, second in candidates if first.distance < 0.8 * second.distance]
        # One match for each place: many points on one would agree with any map that collapses the view.
        distinct = list({tuple(tele_points[match.trainIdx]): match for match in distinct}.values())
        tolerance = 2 * max(max(wide.size) * share / _SIDE, wide.cell)
        found, agreeing = _fit(
            tele_points[[match.trainIdx for match in distinct]],
            wide_points[[match.queryIdx for match in distinct]],
            tolerance,
        )
        if agreeing > most and _plausible(found, tele.size):
            best, most = found, agreeing
        if most >= _PLENTY:
            break
    if seen < _FEWEST:
        raise Unaligned("the wide view is featureless")
    if most < _FEWEST:
        raise Unaligned(f"the views seem unrelated: {most} features agree, and {_FEWEST} must")
    return np.linalg.inv(best)


def _detect(picture: Picture, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Features of the middle `share` of each side, at image pixels of the whole."""
    _, height, width = picture.pixels.shape
    top, left = (round(side * (1 - share) / 2) for side in (height, width))
    grey = picture.pixels[:, top : height - top, left : width - left].mean(axis=0)
    grey, to_small = shrink(grey, max(grey.shape) / _SIDE)
    grey = np.sqrt(grey) if picture.sensor else grey
    dark, bright = np.percentile(grey, (0.5, 99.5))
    # The floor keeps a blank view's noise from being stretched into features.
    stretched = quantise((grey - dark) / max(bright - dark, 0.2), np.uint8)
    detector = cv2.SIFT.create(nfeatures=8000, nOctaveLayers=3, contrastThreshold=0.03, enable_precise_upscale=True)
    points, descriptors = detector.detectAndCompute(stretched, None)
    to_image = magnify(picture.cell) @ shift(left, top) @ np.linalg.inv(to_small)
    return transform(to_image, np.array([point.pt for point in points]).reshape(-1, 2)), descriptors


def _fit(tele: np.ndarray, wide: np.ndarray, tolerance: float) -> tuple[np.ndarray, int]:
    """Tele to wide, and how many matches agree. A few matches cannot fix perspective, so they give a similarity."""
    if len(tele) < _FEWEST:
        return np.eye(3), 0
    homography, inliers = cv2.findHomography(tele, wide, cv2.RANSAC, tolerance, maxIters=10_000, confidence=0.9999)
    if homography is not None and inliers.sum() >= _PLENTY:
        return homography, int(inliers.sum())
    similarity, inliers = cv2.estimateAffinePartial2D(tele, wide, ransacReprojThreshold=tolerance, maxIters=10_000)
    return (np.eye(3), 0) if similarity is None else (np.vstack([similarity, [0, 0, 1]]), int(inliers.sum()))


def _plausible(to_wide: np.ndarray, tele: tuple[int, int]) -> bool:
    """The tele view must land as a convex, unmirrored shape."""
    outline = transform(to_wide, corners(Box(0, 0, *tele))).astype(np.float32)
    return bool(cv2.isContourConvex(outline) and cv2.contourArea(outline, oriented=True) > 16**2)
