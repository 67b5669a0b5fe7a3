extends: x86_64
