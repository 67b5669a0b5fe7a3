# Version 1 of the format, for the toy target. It must load for ever: add files, do not edit this.
version: 1
name: sample
advisor:
  name: bold
  options:
    threshold: 0.4
  functions:
    "cold_*": default
analyses:
  words:
    prefix: un
stages:
  scalar:
    - first
    - fine-tune:
        max-rounds: 100
        rate: 0.001
        eager: true
        mode: top-speed
        widths: [8, 16]
  vector:
    - second
    - third
