# The default pipeline for AArch64, which also keeps vectorised loops within the registers.
version: 1
name: aarch64-cap-width
extends: aarch64
stages:
  ir-before-vectorize: [aarch64-cap-vector-width]
