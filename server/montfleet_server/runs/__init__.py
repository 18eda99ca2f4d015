"""Submissions, the jobs that devices lease, and the results that come back."""
