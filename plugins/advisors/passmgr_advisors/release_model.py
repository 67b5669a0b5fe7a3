"""A model, compiled by `passmgr train --compile`. Do not edit."""

FEATURE_VERSION = 1


def evict(row: tuple[float, ...], is_default: bool) -> float:
    score = 0.0
    score += 0.2043 * row[0]  # evicts_nothing
    score += 0.0562 * row[1]  # is_free
    score += -0.1937 * row[2]  # is_hint
    score += -0.0896 * row[3]  # is_unused_callee_saved
    score += -0.1185 * row[4]  # cost_per_use
    score += -0.1755 * row[5]  # is_heavier
    score += -0.3352 * row[6]  # nr_interferences
    score += 0.1785 * row[7]  # nr_urgent
    score += -0.1413 * row[8]  # nr_broken_hints
    score += -0.0364 * row[9]  # is_local
    score += 0.1539 * row[10]  # nr_rematerializable
    score += -0.1577 * row[11]  # crosses_call
    score += 0.0615 * row[12]  # nr_defs_and_uses
    score += -0.2742 * row[13]  # weighted_reads
    score += -0.2561 * row[14]  # weighted_writes
    score += 0.016 * row[15]  # weighted_read_writes
    score += -0.1661 * row[16]  # weighted_indvars
    score += 0.016 * row[17]  # hint_weights
    score += -0.3896 * row[18]  # spill_cost
    score += 0.29 * row[19]  # start_bb_freq
    score += -0.2593 * row[20]  # end_bb_freq
    score += -0.0228 * row[21]  # hottest_bb_freq
    score += 0.4618 * row[22]  # liverange_size
    score += -0.6226 * row[23]  # use_def_density
    score += 0.0833 * row[24]  # max_stage
    score += -0.3779 * row[25]  # min_stage
    score += 0.0574 * row[26]  # progress
    score += 1.6656 * is_default
    return score


def priority(row: tuple[float, ...]) -> float:
    score = 0.0
    score += -0.1199 * row[0]  # evicts_nothing
    score += -0.0199 * row[1]  # is_free
    score += -0.1661 * row[2]  # is_hint
    score += -0.162 * row[3]  # is_unused_callee_saved
    score += 0.214 * row[4]  # cost_per_use
    score += 0.0218 * row[5]  # is_heavier
    score += 0.255 * row[6]  # nr_interferences
    score += -0.1793 * row[7]  # nr_urgent
    score += 0.1158 * row[8]  # nr_broken_hints
    score += -0.2773 * row[9]  # is_local
    score += 0.2152 * row[10]  # nr_rematerializable
    score += 0.2253 * row[11]  # crosses_call
    score += 0.1995 * row[12]  # nr_defs_and_uses
    score += 0.3753 * row[13]  # weighted_reads
    score += -0.2208 * row[14]  # weighted_writes
    score += -0.0157 * row[15]  # weighted_read_writes
    score += -0.2134 * row[16]  # weighted_indvars
    score += -0.0115 * row[17]  # hint_weights
    score += 0.2675 * row[18]  # spill_cost
    score += -0.0102 * row[19]  # start_bb_freq
    score += 0.1113 * row[20]  # end_bb_freq
    score += 0.0769 * row[21]  # hottest_bb_freq
    score += -0.1849 * row[22]  # liverange_size
    score += 0.1887 * row[23]  # use_def_density
    score += -0.2305 * row[24]  # max_stage
    score += -0.0041 * row[25]  # min_stage
    score += 0.027 * row[26]  # progress
    return score
