"""What a report tells the user beside the verdict."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A remark with a stable `code` for programs and a `message` for people."""

    code: str
    message: str
