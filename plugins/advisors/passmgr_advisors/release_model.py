"""A model, compiled by `passmgr train --compile`. Do not edit."""

FEATURE_VERSION = 1
COST_FEATURE_VERSION = 1
QUESTIONS = ["save"]


def save(row: tuple[float, ...]) -> float:
    score = -0.1939
    score += -0.9583 * row[2]  # net_cost
    score += 0.015 * row[4]  # cost_balance
    score += 0.0302 * row[5]  # guess_balance
    score += 0.0404 * row[6]  # spill_balance
    score += 0.0826 * row[7]  # weight_balance
    score += 0.0078 * row[8]  # size_balance
    score += -0.0031 * row[19]  # hottest_block
    score += -0.01 * row[20]  # own_cost
    score += 0.0075 * row[21]  # own_crosses_call
    score += 0.0146 * row[22]  # own_has_waited
    score += -0.0195 * row[24]  # shared_cost
    score += -0.0019 * row[25]  # successors_cost
    score += -0.0245 * row[26]  # nr_strong_sharers
    score += 0.0269 * row[27]  # nr_rivals
    score += -0.0184 * row[28]  # nr_strong_rivals
    score += 0.0452 * row[29]  # nr_unused_callee_saved
    return score


def evict_instead(row: tuple[float, ...]) -> float:
    score = -0.0465
    score += -1.0078 * row[2]  # net_cost
    score += 0.0021 * row[3]  # cost
    score += -0.0397 * row[4]  # cost_balance
    score += -0.0303 * row[5]  # guess_balance
    score += -0.014 * row[6]  # spill_balance
    score += 0.007 * row[7]  # weight_balance
    score += 0.0613 * row[8]  # size_balance
    score += 0.0491 * row[9]  # copies_saved
    score += -0.0143 * row[10]  # copies_added
    score += -0.0005 * row[11]  # store_cost
    score += -0.0286 * row[12]  # nr_losers
    score += -0.0424 * row[13]  # has_refuge
    score += -0.0121 * row[14]  # is_local
    score += 0.0802 * row[15]  # is_rematerializable
    score += 0.0534 * row[16]  # crosses_call
    score += 0.0242 * row[17]  # has_waited
    score += 0.0388 * row[18]  # is_unsplittable
    score += -0.0034 * row[19]  # hottest_block
    score += 0.0002 * row[20]  # own_cost
    score += -0.0039 * row[21]  # own_crosses_call
    score += -0.0351 * row[22]  # own_has_waited
    score += -0.0188 * row[23]  # sharers_cost
    score += 0.0195 * row[24]  # shared_cost
    score += 0.0107 * row[25]  # successors_cost
    score += 0.0141 * row[26]  # nr_strong_sharers
    score += -0.0042 * row[27]  # nr_rivals
    score += 0.0167 * row[28]  # nr_strong_rivals
    score += -0.016 * row[29]  # nr_unused_callee_saved
    return score


def do_without(row: tuple[float, ...]) -> float:
    score = 0.1479
    score += -0.994 * row[2]  # net_cost
    score += 0.0268 * row[3]  # cost
    score += 0.0015 * row[11]  # store_cost
    score += -0.0273 * row[14]  # is_local
    score += 0.0288 * row[15]  # is_rematerializable
    score += -0.073 * row[16]  # crosses_call
    score += -0.0032 * row[17]  # has_waited
    score += -0.0205 * row[18]  # is_unsplittable
    score += 0.0182 * row[19]  # hottest_block
    score += -0.0113 * row[20]  # own_cost
    score += 0.0469 * row[21]  # own_crosses_call
    score += -0.0314 * row[22]  # own_has_waited
    score += -0.0052 * row[23]  # sharers_cost
    score += 0.0066 * row[24]  # shared_cost
    score += -0.0105 * row[25]  # successors_cost
    score += -0.0795 * row[26]  # nr_strong_sharers
    score += 0.0262 * row[27]  # nr_rivals
    score += -0.0065 * row[28]  # nr_strong_rivals
    score += 0.0046 * row[29]  # nr_unused_callee_saved
    return score
