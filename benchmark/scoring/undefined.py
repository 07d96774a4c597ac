"""The error for a metric that has no value on an image."""

from zoomkit.errors import UserError


class Undefined(UserError):
    """`score` stops for it. A run shows a dash, with the cause."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}: {remedy}")
        self.cause = cause
