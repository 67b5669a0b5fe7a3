# The default pipeline for M68k.
version: 1
name: m68k
extends: generic
insert:
  - {before: greedy, pass: m68k-extend-in-data-registers}
  - {after: regalloc-check, pass: m68k-keep-d0}
  - {after: m68k-keep-d0, pass: m68k-keep-flags}
