"""Other CPUs under qemu. They check builds, and give no times."""
