"""The linear relaxation behind `bound`, from `relaxation.py`."""
