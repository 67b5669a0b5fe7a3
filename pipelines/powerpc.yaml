# The default pipeline for PowerPC.
version: 1
name: powerpc
extends: generic
insert:
  - {after: virtregrewriter, pass: powerpc-claim-cr2}
