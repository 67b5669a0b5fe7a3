#!/bin/sh
# Passes while the code is that of good.pmlog.
[ -e good.o ] || passmgr replay good.pmlog -o good.o
cmp -s good.o "$1"
