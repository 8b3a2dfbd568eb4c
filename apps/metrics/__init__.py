"""What operators see of the work: the admin's pages of history, a dashboard, and /metrics."""
