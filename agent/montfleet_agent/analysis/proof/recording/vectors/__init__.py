"""What each vector instruction means. One that is not here gives an unknown."""
