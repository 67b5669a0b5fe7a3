"""An allocation in progress: intervals, the interference matrix and the constraints."""
