"""The small convex problems behind each direction, solved for all points at once."""
