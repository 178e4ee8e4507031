"""The user's problem, and the evaluation of its functions."""
