// Calls Go's assembly as Go does, with neither cgo nor Go's runtime between.
#include "kernel.h"

#define GO_VARIABLE __attribute__((used)) const
#define GO_ALIAS(name, array) extern const limb_t name[LIMBS] __attribute__((alias(#array)))

// GO_CALL(function, count, a, b, c, d) passes the first `count` arguments on the stack, as Go's ABI0 does. That ABI
// preserves no register but the frame pointer, and no adapter holds a vector across a call.
#define GO_CALL(function, count, ...) GO_CALL_PADDED(function, count, __VA_ARGS__, 0, 0)

#ifdef __x86_64__
// A function with a frame reads its goroutine's stack limit.
static const uintptr_t goroutine[3];
GO_VARIABLE uintptr_t *const go_goroutine = goroutine;

#define GO_CALL_PADDED(function, count, a, b, c, d, ...)                                                  \
  do {                                                                                                    \
    uintptr_t go_a = (uintptr_t)(a), go_b = (uintptr_t)(b), go_c = (uintptr_t)(c), go_d = (uintptr_t)(d); \
    __asm__ volatile(                                                                                     \
        "sub $128, %%rsp\n" /* The red zone. */                                                           \
        ".if " #count                                                                                     \
        " > 3\npush %3\n.endif\n"                                                                         \
        ".if " #count                                                                                     \
        " > 2\npush %2\n.endif\n"                                                                         \
        "push %1\npush %0\n"                                                                              \
        "call go_" #function                                                                              \
        "\n"                                                                                              \
        "add $128 + 8 * " #count ", %%rsp"                                                                \
        : "+D"(go_a), "+S"(go_b), "+d"(go_c), "+c"(go_d)                                                  \
        :                                                                                                 \
        : "rax", "rbx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "cc", "memory");            \
  } while (0)
#else
// The adapter lists, as GO_OVERWRITES, the registers from x19 up that its functions use, so that no others are saved.
#define GO_CALL_PADDED(function, count, a, b, c, ...)                                                              \
  do {                                                                                                             \
    _Static_assert(count <= 3, "too many arguments");                                                              \
    register uintptr_t go_a __asm__("x0") = (uintptr_t)(a);                                                        \
    register uintptr_t go_b __asm__("x1") = (uintptr_t)(b);                                                        \
    register uintptr_t go_c __asm__("x2") = (uintptr_t)(c);                                                        \
    __asm__ volatile(                                                                                              \
        "sub sp, sp, #32\n"                                                                                        \
        "stp x0, x1, [sp, #8]\n"                                                                                   \
        "str x2, [sp, #24]\n"                                                                                      \
        "bl go_" #function                                                                                         \
        "\n"                                                                                                       \
        "add sp, sp, #32"                                                                                          \
        : "+r"(go_a), "+r"(go_b), "+r"(go_c)                                                                       \
        :                                                                                                          \
        : "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x30", \
          GO_OVERWRITES, "cc", "memory");                                                                          \
  } while (0)
#endif
