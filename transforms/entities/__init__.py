"""What the entities node gives the fold to fold, and what it makes of the state."""
