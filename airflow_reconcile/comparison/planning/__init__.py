"""The planner's choices, by what they decide. Each class builds on the one before it."""
