"""What holds requests back: rate limits, budgets and the cost that was agreed."""
