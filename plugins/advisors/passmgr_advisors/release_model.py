"""A model, compiled by `passmgr train --compile`. Do not edit."""

FEATURE_VERSION = 1


def evict(row: tuple[float, ...], is_default: bool) -> float:
    score = 0.0
    score += 1.0 * is_default
    return score


def priority(row: tuple[float, ...]) -> float:
    score = 0.0
    return score
