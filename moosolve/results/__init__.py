"""What a run returns, and what users do with it."""
