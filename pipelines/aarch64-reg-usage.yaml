# What `passmgr reg-usage` runs for AArch64. With `passmgr run`, the figures go into the log.
version: 1
name: aarch64-reg-usage
extends: aarch64
stages:
  ir-before-vectorize: [aarch64-note-register-usage]
