"""Says whether one build of a program is better than another, by running both."""
