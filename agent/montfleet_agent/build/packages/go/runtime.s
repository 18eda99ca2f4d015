# All that stands in for Go's runtime on x86-64.
# Go passes arguments in rax, rbx, rcx, rdi, rsi and r8, keeps its goroutine in r14 and zero in xmm15, and saves nothing.

.macro ENTRY_POINT name, function
.text
.balign 64
.globl \name
.hidden \name
.type \name, @function
\name:
  .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
  .endr
  sub $56, %rsp  # Where it may spill its arguments.
  mov %rdi, %rax
  mov %rsi, %rbx
  mov %rcx, %rdi
  mov %rdx, %rcx
  mov %r8, %rsi
  mov %r9, %r8
  lea goroutine(%rip), %r14
  xorps %xmm15, %xmm15
  call \function
  add $56, %rsp
  .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
  .endr
  ret
.size \name, . - \name
.endm

.macro CALL_C function
  push %rbp
  mov %rsp, %rbp
  and $-16, %rsp
  call \function
  xorps %xmm15, %xmm15
  leave
.endm

.section .text.go_memmove
go_memmove:
  mov %rax, %rdi
  mov %rbx, %rsi
  mov %rcx, %rdx
  CALL_C memmove
  ret

.section .text.go_memequal
go_memequal:
  mov %rax, %rdi
  mov %rbx, %rsi
  mov %rcx, %rdx
  CALL_C memcmp
  test %eax, %eax
  sete %al
  ret

.section .text.go_memclrNoHeapPointers
go_memclrNoHeapPointers:
  mov %rax, %rdi
  xor %esi, %esi
  mov %rbx, %rdx
  CALL_C memset
  ret

.text
go_trap:
  ud2

.data
.balign 8
go_goroutine:
  .quad goroutine
goroutine:
  .zero 64
