// On wasm32, <stdio.h> and <errno.h> take their constants from this header, which refuses any system but WASI.
#define __wasi__ 1
#include_next <wasi/api.h>
#undef __wasi__
