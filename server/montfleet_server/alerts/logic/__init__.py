"""What to do about a job on main: pure functions from state and new results to actions."""
