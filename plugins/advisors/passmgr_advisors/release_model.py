"""A model, compiled by `passmgr train --compile`. Do not edit."""

FEATURE_VERSION = 1
COST_FEATURE_VERSION = 1
QUESTIONS = ["save"]


def save(row: tuple[float, ...]) -> float:
    score = -0.0252
    score += -1.0391 * row[2]  # net_cost
    score += -0.0143 * row[4]  # cost_balance
    score += 0.0013 * row[5]  # guess_balance
    score += -0.0117 * row[6]  # spill_balance
    score += 0.0274 * row[7]  # weight_balance
    score += 0.0337 * row[8]  # size_balance
    score += -0.0093 * row[19]  # hottest_block
    score += -0.0123 * row[20]  # own_cost
    score += 0.0398 * row[21]  # own_crosses_call
    score += 0.0155 * row[22]  # own_has_waited
    score += 0.0472 * row[23]  # sharers_cost
    score += 0.0071 * row[24]  # shared_cost
    score += 0.002 * row[25]  # successors_cost
    score += 0.0051 * row[26]  # nr_strong_sharers
    score += 0.004 * row[27]  # nr_rivals
    score += 0.0124 * row[28]  # nr_strong_rivals
    score += 0.0067 * row[29]  # nr_unused_callee_saved
    return score


def evict_instead(row: tuple[float, ...]) -> float:
    score = -0.0754
    score += -0.998 * row[2]  # net_cost
    score += -0.004 * row[3]  # cost
    score += 0.0456 * row[4]  # cost_balance
    score += -0.0366 * row[5]  # guess_balance
    score += -0.0141 * row[6]  # spill_balance
    score += -0.0184 * row[7]  # weight_balance
    score += 0.0293 * row[8]  # size_balance
    score += 0.0429 * row[9]  # copies_saved
    score += -0.0022 * row[10]  # copies_added
    score += -0.0196 * row[11]  # store_cost
    score += 0.0082 * row[12]  # nr_losers
    score += 0.0148 * row[13]  # has_refuge
    score += -0.0225 * row[14]  # is_local
    score += 0.0023 * row[15]  # is_rematerializable
    score += 0.0031 * row[16]  # crosses_call
    score += 0.0155 * row[17]  # has_waited
    score += -0.0035 * row[18]  # is_unsplittable
    score += -0.0021 * row[19]  # hottest_block
    score += 0.0026 * row[20]  # own_cost
    score += -0.0039 * row[21]  # own_crosses_call
    score += 0.0183 * row[22]  # own_has_waited
    score += 0.0043 * row[23]  # sharers_cost
    score += -0.0073 * row[24]  # shared_cost
    score += -0.0026 * row[25]  # successors_cost
    score += 0.0269 * row[26]  # nr_strong_sharers
    score += 0.0018 * row[27]  # nr_rivals
    score += 0.01 * row[28]  # nr_strong_rivals
    score += 0.0203 * row[29]  # nr_unused_callee_saved
    return score


def do_without(row: tuple[float, ...]) -> float:
    score = 0.0803
    score += -0.9953 * row[2]  # net_cost
    score += -0.0135 * row[3]  # cost
    score += -0.0023 * row[11]  # store_cost
    score += -0.0158 * row[14]  # is_local
    score += 0.0158 * row[15]  # is_rematerializable
    score += -0.0188 * row[16]  # crosses_call
    score += -0.0293 * row[17]  # has_waited
    score += -0.0065 * row[18]  # is_unsplittable
    score += 0.0148 * row[19]  # hottest_block
    score += 0.0048 * row[20]  # own_cost
    score += -0.0129 * row[21]  # own_crosses_call
    score += -0.0053 * row[22]  # own_has_waited
    score += -0.0105 * row[23]  # sharers_cost
    score += 0.006 * row[24]  # shared_cost
    score += -0.0018 * row[25]  # successors_cost
    score += -0.0176 * row[26]  # nr_strong_sharers
    score += -0.005 * row[27]  # nr_rivals
    score += 0.0048 * row[28]  # nr_strong_rivals
    score += 0.045 * row[29]  # nr_unused_callee_saved
    return score
