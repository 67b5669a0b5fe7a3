"""A model, compiled by `passmgr train --compile`. Do not edit."""

FEATURE_VERSION = 1
COST_FEATURE_VERSION = 1
QUESTIONS = ["save"]


def save(row: tuple[float, ...]) -> float:
    score = -0.358
    score += -1.0389 * row[2]  # net_cost
    score += -0.0189 * row[4]  # cost_balance
    score += -0.091 * row[5]  # guess_balance
    score += -0.0269 * row[6]  # spill_balance
    score += 0.053 * row[7]  # weight_balance
    score += -0.065 * row[8]  # size_balance
    score += -0.0067 * row[19]  # hottest_block
    score += -0.0042 * row[20]  # own_cost
    score += 0.0608 * row[21]  # own_crosses_call
    score += 0.0491 * row[22]  # own_has_waited
    score += 0.0778 * row[23]  # sharers_cost
    score += 0.0103 * row[24]  # shared_cost
    score += 0.032 * row[25]  # successors_cost
    score += 0.0532 * row[26]  # nr_strong_sharers
    score += -0.0147 * row[27]  # nr_rivals
    score += 0.0527 * row[28]  # nr_strong_rivals
    score += 0.1005 * row[29]  # nr_unused_callee_saved
    return score


def evict_instead(row: tuple[float, ...]) -> float:
    score = 0.0262
    score += -0.9684 * row[2]  # net_cost
    score += -0.0162 * row[3]  # cost
    score += 0.0065 * row[4]  # cost_balance
    score += -0.0661 * row[5]  # guess_balance
    score += 0.0568 * row[6]  # spill_balance
    score += -0.0561 * row[7]  # weight_balance
    score += 0.009 * row[8]  # size_balance
    score += 0.1471 * row[9]  # copies_saved
    score += 0.0898 * row[10]  # copies_added
    score += -0.0022 * row[11]  # store_cost
    score += -0.021 * row[12]  # nr_losers
    score += -0.142 * row[13]  # has_refuge
    score += 0.0153 * row[14]  # is_local
    score += -0.0699 * row[15]  # is_rematerializable
    score += 0.025 * row[16]  # crosses_call
    score += 0.0036 * row[17]  # has_waited
    score += -0.0192 * row[18]  # is_unsplittable
    score += -0.0097 * row[19]  # hottest_block
    score += 0.0036 * row[20]  # own_cost
    score += -0.0255 * row[21]  # own_crosses_call
    score += -0.0471 * row[22]  # own_has_waited
    score += 0.0227 * row[23]  # sharers_cost
    score += 0.0043 * row[24]  # shared_cost
    score += 0.033 * row[25]  # successors_cost
    score += -0.1215 * row[26]  # nr_strong_sharers
    score += 0.0437 * row[27]  # nr_rivals
    score += 0.0477 * row[28]  # nr_strong_rivals
    score += -0.0369 * row[29]  # nr_unused_callee_saved
    return score


def do_without(row: tuple[float, ...]) -> float:
    score = 0.0003
    score += -0.9775 * row[2]  # net_cost
    score += -0.0043 * row[3]  # cost
    score += -0.0178 * row[11]  # store_cost
    score += 0.0081 * row[14]  # is_local
    score += -0.0026 * row[15]  # is_rematerializable
    score += 0.1193 * row[16]  # crosses_call
    score += -0.006 * row[17]  # has_waited
    score += -0.0866 * row[18]  # is_unsplittable
    score += 0.0448 * row[19]  # hottest_block
    score += 0.0019 * row[20]  # own_cost
    score += 0.0574 * row[21]  # own_crosses_call
    score += -0.0754 * row[22]  # own_has_waited
    score += -0.0822 * row[23]  # sharers_cost
    score += -0.0388 * row[24]  # shared_cost
    score += -0.0208 * row[25]  # successors_cost
    score += -0.0322 * row[26]  # nr_strong_sharers
    score += 0.0332 * row[27]  # nr_rivals
    score += 0.0461 * row[28]  # nr_strong_rivals
    score += 0.0462 * row[29]  # nr_unused_callee_saved
    return score
