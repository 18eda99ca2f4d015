"""Makes a build of a finished WebAssembly module."""
