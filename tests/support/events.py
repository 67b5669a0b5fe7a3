"""Events as the rows that a log holds, which are shorter to write in a test."""

from passmgr.log.journal import event_of, row_of


def rows(function):
    return [tuple(row_of(each)) for each in function.journal]


def event(*row):
    return event_of(row)
