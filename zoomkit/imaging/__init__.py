"""Files, Bayer geometry, the fixed ISP, resizing and the sensor simulator. NumPy only."""
