"""Running a plan: scheduling, workers and stopping."""
