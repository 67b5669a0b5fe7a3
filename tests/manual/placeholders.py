"""The advisor and the passes that the manual's examples take for the reader's own."""

from dataclasses import dataclass

from passmgr_advisors import DefaultAdvisor

import passmgr


class MyPolicy(DefaultAdvisor):
    name = "my-policy"

    @dataclass(frozen=True)
    class Options:
        threshold: float = passmgr.option(0.5, minimum=0.1, maximum=1.0)
        margin: float = 1.0

    def should_evict(self, interval, is_hint, victim, breaks_hint):
        return interval.weight * self.options.threshold > self.options.margin * victim.weight


class MyPass(passmgr.FunctionPass):
    name = "my-pass"

    @dataclass(frozen=True)
    class Options:
        limit: int = 0

    def run_on_function(self, function):
        return False


class MyCleanup(MyPass):
    name = "my-cleanup"


class MyReport(MyPass):
    name = "my-report"


@passmgr.hookimpl
def passmgr_advisors():
    return [MyPolicy]


@passmgr.hookimpl
def passmgr_passes():
    return [MyPass, MyCleanup, MyReport]
