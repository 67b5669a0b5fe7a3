"""The report's markup, style and scripts, which `report.py` puts into one file."""
