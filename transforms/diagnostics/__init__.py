"""What a run reports besides its data: counts, warnings, rejects, failures and progress."""
