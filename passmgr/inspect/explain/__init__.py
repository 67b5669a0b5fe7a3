"""Why a value costs what it does, in sentences."""
