"""From logs to a release build: packs, link-time optimisation and `compare`."""
