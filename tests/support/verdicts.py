"""The checker's verdict on a function, for tests to compare."""

from passmgr.check.checker import check_function
from passmgr.check.errors import CheckError

RIGHT = "right"


def verdict(function):
    """`RIGHT`, or the checker's message from the place on."""
    try:
        check_function(function)
    except CheckError as error:
        return str(error).removeprefix("wrong allocation of 'toy'").lstrip(",: ")
    return RIGHT
