"""Live range splitting: `cut` has the mechanics, `region` and `local` the strategies."""
