"""Exceptions that must stay interpreted, since compiled classes cannot have their bases."""


class OutOfTime(BaseException):
    """Raised within an advisor that hangs. Its `except Exception` does not swallow this."""
