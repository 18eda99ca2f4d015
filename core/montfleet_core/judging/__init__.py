"""From what a device found to verdicts, rankings and the outcome. All of it is pure."""
