"""WebAssembly engines: headless browsers, browsers that join by link, and Node."""
