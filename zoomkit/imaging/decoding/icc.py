"""Making an ICC profile from primaries and a tone curve. Pillow makes only sRGB's."""

import struct

import numpy as np

_D50 = np.array([0.9642, 1, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_HEADER = 128
_NAME = b"RGB as the original declares it\0"


def matrix_profile(chromaticities: np.ndarray, curve: np.ndarray) -> bytes:
    """A version 2 display profile.

    `chromaticities` (4, 2) are those of white, red, green and blue. `curve` is linear light at evenly spaced values.
    """
    points = np.column_stack([chromaticities, 1 - chromaticities.sum(axis=1)])
    white, primaries = points[0] / points[0, 1], points[1:].T
    to_d50 = np.linalg.inv(_BRADFORD) @ np.diag((_BRADFORD @ _D50) / (_BRADFORD @ white)) @ _BRADFORD
    colorants = to_d50 @ (primaries * np.linalg.solve(primaries, white))
    tones = struct.pack(">4s4xI", b"curv", len(curve)) + np.round(65535 * curve.clip(0, 1)).astype(">u2").tobytes()
    tags = {
        b"desc": struct.pack(">4s4xI", b"desc", len(_NAME)) + _NAME + bytes(78),
        b"cprt": b"text\0\0\0\0No copyright\0",
        b"wtpt": _xyz(_D50),
        **dict(zip((b"rXYZ", b"gXYZ", b"bXYZ"), map(_xyz, colorants.T), strict=True)),
        **dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), tones),
    }
    table, bodies = struct.pack(">I", len(tags)), b""
    start = _HEADER + len(table) + 12 * len(tags)
    for name, body in tags.items():
        table += struct.pack(">4sII", name, start + len(bodies), len(body))
        bodies += body + bytes(-len(body) % 4)
    date = 2000, 1, 1, 0, 0, 0
    header = struct.pack(">I4xI12s6H4s28x", start + len(bodies), 0x02100000, b"mntrRGB XYZ ", *date, b"acsp")
    return (header + _fixed_point(_D50)).ljust(_HEADER, b"\0") + table + bodies


def _xyz(values: np.ndarray) -> bytes:
    return b"XYZ \0\0\0\0" + _fixed_point(values)


def _fixed_point(values: np.ndarray) -> bytes:
    return np.round(65536 * values).astype(">i4").tobytes()
