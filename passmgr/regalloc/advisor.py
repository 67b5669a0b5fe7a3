"""The interface of an advisor, and the analysis that hands advisors out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, ClassVar

from passmgr.core.blame import describe_exception, locate, source_of
from passmgr.core.errors import PassmgrError
from passmgr.core.options import NoOptions, option
from passmgr.core.passes import ImmutablePass
from passmgr.core.pipeline import AdvisorSpec
from passmgr.regalloc.errors import OutOfTime
from passmgr.regalloc.features import FEATURE_VERSION
from passmgr.regalloc.views import Candidate, FunctionView, IntervalView
from passmgr.regalloc.watch import Watch


class Advisor(ABC):
    """Chooses among legal moves, for one function. It can make code slow, but never wrong."""

    name: ClassVar[str]
    Options: ClassVar[type[Any]] = NoOptions
    feature_version: ClassVar[int | None] = None  # set it if the advisor depends on the features

    shared: Any = None  # what `do_initialization` returned
    _watch: Watch = Watch(0.0)
    _plugin: str | None = None

    def __init__(self, function: FunctionView, options: Any) -> None:
        self.function = function
        self.options = options

    @classmethod
    def do_initialization(cls, options: Any) -> Any:
        """Costly set-up, once a run. Each function's advisor has the result as `self.shared`."""
        return None

    @classmethod  # noqa: B027
    def do_finalization(cls, shared: Any) -> None:
        """Called once a run if `do_initialization` returned, also after a failure."""

    @abstractmethod
    def try_find_eviction_candidate(
        self,
        interval: IntervalView,
        order: Sequence[Candidate],
        cost_per_use_limit: int | None,
        fixed_registers: frozenset[str],
    ) -> Candidate | None:
        """Which of `order` the interval shall get by eviction, or None to evict nothing.

        With a `cost_per_use_limit`, a register of that cost is free already, and all candidates
        are cheaper. `fixed_registers` names the intervals that kept a register out of `order`
        because they may not be evicted.
        """

    @abstractmethod
    def can_evict_hint_interference(
        self, interval: IntervalView, candidate: Candidate, fixed_registers: frozenset[str]
    ) -> bool:
        """Whether to evict for the hinted register, though another one is free."""

    def priority(self, interval: IntervalView, default: float) -> float:
        """The interval's place in the queue, where the highest goes first."""
        return default

    def choose_free_register(self, interval: IntervalView, order: Sequence[Candidate]) -> Candidate:
        """Which of several free registers the interval gets. The default's choice is the first."""
        return order[0]

    def should_split(self, interval: IntervalView) -> bool:
        """Whether to try to split an interval that got no register. If not, it is spilled."""
        return True

    def choose_save(
        self, interval: IntervalView, order: Sequence[Candidate], can_split: bool
    ) -> Candidate | None:
        """What to do when each free register would add a save and a restore to the function.

        `order[0]` is such a register, and the rest are evictions that need no save. With None the
        interval does without: it is split if `can_split`, and otherwise spilled. If that split
        comes to nothing, the question is asked again.
        """
        return order[0] if self.function.is_worth_a_save(interval, can_split) else None

    def finish(self) -> None:  # noqa: B027
        """Called when the function is allocated."""

    def _has_own_answer(self, question: str) -> bool:
        """If not, the question is neither asked nor recorded."""
        return getattr(type(self), question) is not getattr(Advisor, question)


@dataclass(frozen=True)
class AdvisorAnalysisOptions:
    time_limit: float = option(
        20.0,
        minimum=0,
        maximum=1_000_000,
        help="Seconds that an advisor may take over one answer; 0 for no limit.",
    )


class AdvisorAnalysis(ImmutablePass):
    """Regalloc eviction policy"""

    name = "regalloc-evict"
    Options = AdvisorAnalysisOptions
    options: AdvisorAnalysisOptions

    def do_initialization(self) -> None:
        self._shared: dict[AdvisorSpec, Any] = {}
        self._plugins: dict[str, str | None] = {}
        self._watch = Watch(self.options.time_limit)
        with ExitStack() as cleanup:
            for spec in self.context.pipeline.advisors:
                self._initialize(spec)
                cleanup.callback(self._call, spec, "do_finalization", self._shared[spec])
            self._watch.start()
            cleanup.callback(self._watch.stop)
            self._cleanup = cleanup.pop_all()

    def do_finalization(self) -> None:
        self._cleanup.close()

    def get_advisor(self, function: FunctionView) -> Advisor:
        spec = self.context.pipeline.advisor_for(function.name)
        cls, watch = spec.advisor_class, self._watch
        advisor: Advisor = object.__new__(cls)
        try:
            watch.open()
            advisor.shared = self._shared[spec]
            advisor._watch, advisor._plugin = watch, self._plugins[spec.name]
            cls.__init__(advisor, function, spec.options)
        except (Exception, SystemExit, OutOfTime) as error:
            raise self._error(spec, f"__init__ for function '{function.name}'", error) from error
        finally:
            watch.is_open = False
        return advisor

    def _initialize(self, spec: AdvisorSpec) -> None:
        if not issubclass(spec.advisor_class, Advisor):
            raise PassmgrError(
                f"advisor '{spec.name}' is not a subclass of passmgr.Advisor. "
                "Derive it from that, or from passmgr_advisors.DefaultAdvisor."
            )
        plugin = self.context.registry.plugin_of(spec.advisor_class)
        self._plugins[spec.name] = plugin.name if plugin else None
        for method, meant in _misspelt_methods(spec.advisor_class):
            self.log.warning(
                f"{self._describe(spec)} has a method '{method}', which overrides nothing."
                f" Did you mean '{meant}'?"
            )
        wanted = spec.advisor_class.feature_version
        if wanted not in (None, FEATURE_VERSION):
            raise PassmgrError(
                f"{self._describe(spec)} needs version {wanted} of the features, and this passmgr"
                f" has version {FEATURE_VERSION}. Train it again."
            )
        self._shared[spec] = self._call(spec, "do_initialization", spec.options)

    def _call(self, spec: AdvisorSpec, method: str, argument: Any) -> Any:
        try:
            return getattr(spec.advisor_class, method)(argument)
        except PassmgrError as error:
            raise PassmgrError(f"{self._describe(spec)}: {error}") from error
        except (Exception, SystemExit) as error:
            raise self._error(spec, method, error) from error

    def _describe(self, spec: AdvisorSpec) -> str:
        return describe_advisor(spec.name, self._plugins[spec.name])

    def _error(self, spec: AdvisorSpec, where: str, error: BaseException) -> PassmgrError:
        what = describe_failure(error, spec.advisor_class, self._watch)
        return PassmgrError(f"{self._describe(spec)}, in {where}, {what}")


def _misspelt_methods(cls: type) -> Iterator[tuple[str, str]]:
    own = {name for name, member in vars(cls).items() if callable(member) and name[0] != "_"}
    inherited = {name for base in cls.__bases__ for name in dir(base)}
    for name in sorted(own - inherited):
        for meant in get_close_matches(name, inherited - own, n=1, cutoff=0.85):
            yield name, meant


def describe_advisor(name: str, plugin: str | None) -> str:
    return f"advisor '{name}'" + (f" of plugin '{plugin}'" if plugin else "")


def describe_failure(error: BaseException, advisor_class: type, watch: Watch) -> str:
    source = source_of(advisor_class)
    if isinstance(error, OutOfTime):
        return (
            f"met the time limit of {watch.seconds:g} s at {locate(error, source)}."
            " To allow more: --set regalloc-evict.time-limit=SECONDS"
        )
    return f"raised {describe_exception(error, source)}"
