"""WebAssembly, which is simple enough to interpret as it stands."""
