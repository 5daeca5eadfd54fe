"""Files by path, local or in a bucket, and the temporary ones that a run's workers share."""
