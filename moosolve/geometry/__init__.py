"""Where the variables may lie, and the convex terms added to the objectives."""
