"""The library's failures as exceptions."""

from enum import IntEnum


class Status(IntEnum):
    """The failures among the values of ogrdelta_status."""

    FAILED = 1
    USAGE = 2
    REFUSED = 3
    CONFLICT = 4
    CANCELLED = 5


class Error(Exception):
    """A failure, with a message for the user."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message

    def __str__(self) -> str:
        return self.message


class PolicyError(Error):
    """The policy or an option is wrong."""


class Refused(Error):
    """A guard refused the delta."""


class Conflict(Error):
    """Another run came first, or the delta is not the one that was named."""


def error_of(status: Status, message: str) -> Error:
    classes = {Status.USAGE: PolicyError, Status.REFUSED: Refused, Status.CONFLICT: Conflict}
    return classes.get(status, Error)(status, message)
