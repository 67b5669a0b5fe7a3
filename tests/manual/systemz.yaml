extends: generic
