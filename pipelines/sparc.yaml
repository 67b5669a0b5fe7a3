# The default pipeline for SPARC.
version: 1
name: sparc
extends: generic
insert:
  - {after: virtregrewriter, pass: sparc-claim-window}
