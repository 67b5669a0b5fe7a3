"""What is known of clang's flags. A pattern matches a flag and its value, joined by a space."""

from __future__ import annotations

from typing import Final


def _any_of(patterns: str) -> str:
    """Alternatives, one a word. In them `~` stands for a space."""
    return "(?:" + "|".join(patterns.split()).replace("~", " ") + ")"


TAKES_A_VALUE: Final = frozenset(
    """
    -B -D -F -I -L -MF -MJ -MQ -MT -T -U -Xassembler -Xclang -Xlinker -Xpreprocessor -cxx-isystem
    -idirafter -imacros -include -include-pch -iprefix -iquote -isysroot -isystem -isystem-after
    -ivfsoverlay -iwithprefix -iwithprefixbefore -iwithsysroot -l -meabi -mllvm -mthread-model -o
    -resource-dir -serialize-diagnostics -target -u -x -z --config --define-macro --include
    --include-directory --param --serialize-diagnostics --std --sysroot
    -A -G -dependency-dot -dependency-file -dumpdir -e -fdebug-compilation-dir -iframework -rpath
    -fmodules-user-build-path -module-dependency-dir -stdlib++-isystem -vfsoverlay
    -working-directory --assert --for-linker --force-link --imacros --language --library-directory
    --output --prefix --rtlib --stdlib --undefine-macro
    """.split()  # noqa: SIM905
)

CC1_TAKES_A_VALUE: Final = frozenset(
    """
    -include -include-pch -load -mllvm -split-dwarf-file -split-dwarf-output -target-cpu
    -target-feature
    """.split()  # noqa: SIM905
)

_LLVM_OPTION: Final = r"(?:-mllvm|-Xclang -mllvm -Xclang) --?"

REFUSED: Final = {
    r"-flto(?:=.*)?|-ffat-lto-objects|-fthinlto-index=.*|-Xclang -flto.*": (
        "with link-time optimisation the linker would allocate registers, not passmgr."
    ),
    _LLVM_OPTION + r"(?:(?:\w+-)*regalloc(?:-npm)?|optimize-regalloc|enable-new-pm)(?:=.*)?": (
        "it would put LLVM's allocator in place of passmgr's. Use --allocator llvm for that."
    ),
    _LLVM_OPTION + r"(?:(?:start|stop)-(?:before|after)|run-pass)(?:=.*)?": (
        "it would cut LLVM's pipeline short. Use passmgr's own --stop-after, and -o FILE.mir."
    ),
    _any_of(r"""
        -o~.* --output~.* -S -E -M -MM -\#\#\# -emit-llvm -emit-ast -fsyntax-only --analyze
    """): "passmgr's own -o chooses the output, by its suffix.",
    _any_of(r"""
        -gsplit-dwarf(?:=split)? -fstack-usage --?save-temps.* -ftime-trace
        -fsave-optimization-record.* -fembed-bitcode(?:=(?:all|bitcode|marker))?
    """): "passmgr does not support the further output that it asks for.",
    r"@.*|--config.*": "passmgr must see each flag. Give the file's flags themselves.",
    r"[^-].*|-|--|": "it is not a flag. passmgr compiles one input, named before the `--`.",
}

# In a whole command line: the files, the action, and what passmgr-cc sees to by the driver's jobs.
FILES_AND_ACTION: Final = _any_of(r"""
    [^-].* - -c -S -o.* --output[=~].* --compile --assemble -working-directory.* -MJ.*
    -f(?:no-)?lto(?:=.*)? -f(?:no-)?fat-lto-objects --?save-temps.* -ftime-trace
    -g(?:no-)?split-dwarf.* -fstack-usage
""")

# The bitcode has all that these do, or they are for the linker.
FRONT_END_ONLY: Final = _any_of(r"""
    -[BDFILTUlx].* -[uz]~.* -M[DFGJPQTV].* -MMD -H -i[a-z].* -nostd.* -nobuiltininc -undef
    --(?:include|define-macro|sysroot|gcc-|param|rtlib|unwindlib|ld-path).* --?std.* -ansi
    -resource-dir.* --?serialize-diagnostics.* -pthread -pipe -trigraphs -v
    -Wp,.* -Wl,.* -Xpreprocessor~.* -Xlinker~.* -shared -static.* -rdynamic -pie -no-pie -s
    --offloadlib --rocm-.* -cl-(?:std|ext)=.* -Xclang~-finclude-default-header
    -A.* -e~.* -rpath~.* -r -nostartfiles -nodefaultlibs -nolibc -dependency-.* -dumpdir~.*
    --(?:assert|for-linker|force-link|imacros|language|library-directory|prefix|undefine-macro).*
    -module-dependency-dir~.* -vfsoverlay.* -fdebug-compilation-dir~.* -no-canonical-prefixes
    -fuse-ld=.* --?coverage -ftime-trace.* --target=.* -target~.*
    -Xclang~-(?:include.*|disable-O0-optnone|disable-llvm-(?:passes|optzns)|fno-pch-timestamp)
    -f(?:no-)?(?:cs-|auto-)?profile-.* -f(?:no-)?(?:test-)?coverage.* -f(?:no-)?sanitize-.*
    -f(?:debug|file|macro)-(?:prefix-map|compilation-dir)=.* -fpass-plugin=.* -fplugin.*
    -f(?:no-)?(?:implicit-|prebuilt-|cxx-)?module.* -f(?:no-)?pch-.* -f(?:no-)?builtin.*
    -f(?:no-)?(?:strict-.*|wrapv.*|trapv|rtti|common|permissive|openmp.*|blocks|coroutines)
    -f(?:no-)?(?:un)?signed-(?:char|bitfields) -f(?:no-)?short-(?:enums|wchar) -fvisibility.*
    -f(?:no-)?(?:inline.*|unroll-loops|(?:tree-)?(?:slp-)?vectorize|gnu.*|ms-.*|char8_t)
    -f(?:no-)?(?:threadsafe-statics|sized-deallocation|aligned-.*|elide-constructors|ident)
    -f(?:no-)?(?:delete-null-pointer-checks|merge-all-constants|use-cxa-atexit|finite-loops)
    -f(?:no-)?(?:lax-vector-conversions.*|operator-names|declspec|asm|enable-matrix)
    -f(?:template|constexpr|bracket)-.* -f(?:input|exec)-charset=.* -ftrivial-auto-var-init.*
    -f(?:no-)?discard-value-names -finstrument-function.* -frandom-seed=.* -fpack-struct.*
    -f(?:no-)?record-(?:gcc-switches|command-line) -f(?:no-)?dollars-in-identifiers
    -f(?:no-)?(?:stack-check|var-tracking.*|peel-loops)
""")

DIAGNOSTIC: Final = _any_of(r"""
    -W(?![alp],).* -w -R.* --?pedantic.* -Qunused-arguments -f(?:error|macro-backtrace)-limit=.*
    -f(?:no-)?(?:diagnostics-.*|(?:color|caret)-diagnostics|show-.*) -fmessage-length=.*
""")

_VALUE: Final = r"(?:=[\w.,+:=-]*)?"

_HARMLESS_LLVM_OPTIONS: Final = _any_of(r"""
    verify-machineinstrs verify-regalloc mattr mcpu global-isel(?:-abort)? fast-isel
    enable-(?:post-)?misched enable-ipra enable-shrink-wrap enable-subreg-liveness
    enable-machine-outliner enable-tail-merge enable-local-reassign enable-deferred-spilling
    disable-(?:postra-)?machine-(?:licm|sink|cse) disable-(?:copyprop|ssc|block-placement)
    disable-spill-(?:fusing|hoist) split-spill-mode join-liveintervals stress-regalloc
    regalloc-(?:csr-first-time-cost|eviction-max-interference-cutoff) exhaustive-register-search
    greedy-(?:reverse-local-assignment|regclass-priority-trumps-globalness) lcr-max-(?:depth|interf)
    experimental-debug-variable-locations align-all-(?:functions|blocks) \w+-asm-syntax
    (?:inline|unroll)-threshold force-vector-(?:width|interleave)
""")

_HARMLESS_F_FLAGS: Final = _any_of(r"""
    pic PIC pie PIE plt function-sections data-sections unique-section-names addrsig
    omit-frame-pointer optimize-sibling-calls exceptions cxx-exceptions asynchronous-unwind-tables
    unwind-tables stack-protector(?:-strong|-all)? stack-clash-protection stack-size-section
    cf-protection sanitize fast-math math-errno finite-math-only unsafe-math-optimizations
    associative-math reciprocal-math signed-zeros trapping-math rounding-math approx-func
    honor-(?:nans|infinities) fp-(?:contract|model|exception-behavior) denormal-fp-math
    excess-precision freestanding hosted jump-tables emulated-tls tls-model semantic-interposition
    direct-access-external-data zero-initialized-in-bss use-init-array align-(?:functions|loops)
    patchable-function-entry zero-call-used-regs fixed-\w+ call-saved-\w+ split-stack
    split-machine-functions standalone-debug limit-debug-info debug-(?:types-section|macro)
    debug-info-for-profiling eliminate-unused-debug-types verbose-asm global-isel
    debug-default-version
""")

_HARMLESS_M_VALUES: Final = _any_of(r"""
    arch cpu tune abi cmodel fpmath fpu float-abi asm branch-protection prefer-vector-width
    stack-alignment stack-probe-size regparm tls-dialect tls-size harden-sls function-return
    sve-vector-bits large-data-threshold align-branch(?:-boundary)? code-object-version
    stack-protector-guard(?:-reg|-offset|-symbol)? sign-return-address
""")

# These neither read nor write a file, and load no code.
HARMLESS: Final = "|".join(
    (
        r"-O(?:\d*|[gsz]|fast)|-g(?!en-|cc-|split-dwarf)[a-z0-9-]*|-gz=\w+|-pg|-nogpu(?:lib|inc)",
        rf"-f(?:no-)?{_HARMLESS_F_FLAGS}{_VALUE}|-fintegrated-as",
        rf"-m{_HARMLESS_M_VALUES}{_VALUE}|-m(?!llvm|mlir|odule|ulti|igrate)[a-z0-9][\w.-]*",
        rf"-m(?:eabi|thread-model) \w+|{_LLVM_OPTION}{_HARMLESS_LLVM_OPTIONS}{_VALUE}",
        r"-Xclang -target-(?:cpu|feature) -Xclang [\w.+-]+",
        # The first is only a name in the object.
        r"-Xclang -split-dwarf-(?:file -Xclang [^@].*|output -Xclang /dev/null)",
        r"-Wa,(?:--noexecstack|-mrelax-relocations=\w+|-march=[\w.+-]+)",
    )
)

TRANSLATED_FOR_LLC: Final = r"-O.*|-f(?:no-)?(?:pic|pie|PIC|PIE)|-mcpu=.*|-nogpulib"
