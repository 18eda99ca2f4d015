// adx-jumps on 4 limbs, in the order that `python -m benchmarks.schedules` found on an AMD Zen 3.
// That kernel explains the arithmetic. Search again rather than edit this.
//
// Operands and results are below p. z may be x or y.
#include "kernel.h"

#if LIMBS == 4
.text
.balign 64
.globl mont_mul
mont_mul:
  push %r15
  push %r14
  push %r12
  mov (%rsi), %r14
  mov %rdx, %r8
  mov 8(%rsi), %r9
  movabs $(MU), %rax
  mov 0x18(%rsi), %r11
  mov %r14, %rdx
  imul %rax, %rdx
  push %rbx
  xor %r10d, %r10d
  xor %ebx, %ebx
  xor %r15d, %r15d
  nop
  mulx .Lmodulus+0(%rip), %r15, %r12
  adcx %r12, %r9
  adox %r15, %r14
  nop
  mulx .Lmodulus+8(%rip), %r15, %r12
  mov 0x10(%rsi), %rcx
  adcx %r12, %rcx
  adox %r15, %r9
  mulx .Lmodulus+16(%rip), %r15, %r12
  adcx %r12, %r11
  adox %r15, %rcx
  mulx .Lmodulus+24(%rip), %r15, %r12
  mov (%r8), %rdx
  adox %r15, %r11
  adcx %r12, %rbx
  mulx %r9, %r9, %r15
  mulx %rcx, %rcx, %r14
  adox .L0x0+0(%rip), %rbx
  add %r15, %rcx
  mulx %r11, %r11, %r15
  adc %r14, %r11
  mulx %rbx, %rbx, %r14
  adc %r15, %rbx
  mov 8(%r8), %rdx
  adc $0, %r14
  xor %r15d, %r15d
  mulx (%rsi), %r15, %r12
  adcx %r12, %rcx
  adox %r15, %r9
  mulx 8(%rsi), %r15, %r12
  adcx %r12, %r11
  nop
  adox %r15, %rcx
  mulx 0x10(%rsi), %r15, %r12
  nop
  adox %r15, %r11
  adcx %r12, %rbx
  mulx 0x18(%rsi), %r15, %r12
  adcx %r12, %r14
  nop
  mov %r9, %rdx
  adox %r15, %rbx
  nop
  adox .L0x0+0(%rip), %r14
  xor %r15d, %r15d
  xor %r9d, %r9d
  mulx .Lrho+0(%rip), %r9, %r12
  adox %r9, %rcx
  nop
  adcx %r12, %r11
  mulx .Lrho+8(%rip), %r9, %r12
  adox %r9, %r11
  adcx %r12, %rbx
  mulx .Lrho+16(%rip), %r9, %r12
  adox %r9, %rbx
  adcx %r12, %r14
  mulx .Lrho+24(%rip), %r9, %r12
  adox %r9, %r14
  mov 0x10(%r8), %rdx
  nop
  adcx %r12, %r15
  nop
  adox .L0x0+0(%rip), %r15
  nop
  xor %r9d, %r9d
  mulx (%rsi), %r9, %r12
  adcx %r12, %r11
  adox %r9, %rcx
  mulx 8(%rsi), %r9, %r12
  adcx %r12, %rbx
  nop
  adox %r9, %r11
  mulx 0x10(%rsi), %r9, %r12
  adcx %r12, %r14
  nop
  adox %r9, %rbx
  mulx 0x18(%rsi), %r9, %r12
  adox %r9, %r14
  nop
  mov 0x18(%r8), %rdx
  adcx %r12, %r15
  adox .L0x0+0(%rip), %r15
  xor %r8d, %r8d
  mulx (%rsi), %r8, %r9
  adcx %r9, %rbx
  adox %r8, %r11
  nop
  mulx 8(%rsi), %r8, %r9
  adox %r8, %rbx
  adcx %r9, %r14
  mulx 0x10(%rsi), %r8, %r9
  adox %r8, %r14
  adcx %r9, %r15
  mulx 0x18(%rsi), %r8, %r9
  adox %r8, %r15
  nop
  adcx %r9, %r10
  adox .L0x0+0(%rip), %r10
  mov %rcx, %rdx
  mulx %rax, %rdx, %rsi
  movabs $(MU_HIGH), %r8
  imul %rcx, %r8
  add %rsi, %r8
  imul %r11, %rax
  add %r8, %rax
  xor %ecx, %ecx
  adcx .L0xffffffffffffffff+0(%rip), %r11
  mulx .Lmodulus+8(%rip), %rcx, %rsi
  adox %rcx, %r11
  adcx %rsi, %rbx
  nop
  mulx .Lmodulus+16(%rip), %rcx, %rsi
  adcx %rsi, %r14
  adox %rcx, %rbx
  nop
  mulx .Lmodulus+24(%rip), %rcx, %rsi
  adcx %rsi, %r15
  adox %rcx, %r14
  adcx .L0x0+0(%rip), %r10
  adox .L0x0+0(%rip), %r15
  adox .L0x0+0(%rip), %r10
  nop
  mov %rax, %rdx
  xor %eax, %eax
  mulx .Lmodulus+0(%rip), %rax, %rcx
  adox %rax, %r11
  adcx %rcx, %rbx
  mulx .Lmodulus+8(%rip), %rax, %rcx
  adcx %rcx, %r14
  adox %rax, %rbx
  mulx .Lmodulus+16(%rip), %rax, %rcx
  nop
  adcx %rcx, %r15
  adox %rax, %r14
  mulx .Lmodulus+24(%rip), %rax, %rcx
  adox %rax, %r15
  adcx %rcx, %r10
  nop
  nop
  adox .L0x0+0(%rip), %r10
  xor %eax, %eax
  nop
  mov %rbx, %rax
  mov %r15, %rdx
  mov %r14, %rcx
  sbb .Lmodulus+0(%rip), %rax
  sbb .Lmodulus+8(%rip), %rcx
  sbb .Lmodulus+16(%rip), %rdx
  mov %r10, %rsi
  sbb .Lmodulus+24(%rip), %rsi
  cmovae %rax, %rbx
  mov %rbx, (%rdi)
  cmovae %rcx, %r14
  nop
  cmovae %rdx, %r15
  cmovae %rsi, %r10
  mov %r14, 8(%rdi)
  mov %r15, 0x10(%rdi)
  mov %r10, 0x18(%rdi)
  pop %rbx
  pop %r12
  nop
  nop
  pop %r14
  pop %r15
  ret

.balign 64
.globl mont_sqr
mont_sqr:
  push %r15
  push %r14
  push %rbx
  nop
  mov 0x10(%rsi), %rax
  mov (%rsi), %rdx
  mov 8(%rsi), %r11
  mov %r11, %rcx
  shr $0x3F, %rcx
  lea (%rcx,%rax,2), %r14
  mov 0x18(%rsi), %rcx
  shr $0x3F, %rax
  add %r11, %r11
  lea (%rax,%rcx,2), %rbx
  mulx %rdx, %r8, %rcx
  xor %r15d, %r15d
  mulx %r11, %r15, %rax
  adc %r15, %rcx
  mulx %r14, %r15, %r10
  adc %r15, %rax
  mulx %rbx, %r15, %r9
  adc %r15, %r10
  adc $0, %r9
  mov %r8, %rdx
  xor %r11d, %r11d
  xor %r8d, %r8d
  mulx .Lrho+0(%rip), %r8, %r14
  adcx %r14, %rax
  nop
  adox %r8, %rcx
  mulx .Lrho+8(%rip), %r8, %r14
  adox %r8, %rax
  nop
  adcx %r14, %r10
  nop
  mulx .Lrho+16(%rip), %r8, %r14
  adcx %r14, %r9
  adox %r8, %r10
  nop
  mulx .Lrho+24(%rip), %r8, %r14
  adcx %r14, %r11
  adox %r8, %r9
  mov 0x10(%rsi), %r8
  adox .L0x0+0(%rip), %r11
  add %r8, %r8
  xor %r14d, %r14d
  mov 8(%rsi), %rdx
  nop
  mulx %rdx, %r14, %r15
  adox %r14, %rax
  nop
  adcx %r15, %r10
  mulx %r8, %r14, %r15
  nop
  adox %r14, %r10
  adcx %r15, %r9
  mulx %rbx, %r14, %r15
  adox %r14, %r9
  adcx %r15, %r11
  adox .L0x0+0(%rip), %r11
  mov %rcx, %rdx
  xor %r8d, %r8d
  nop
  xor %ecx, %ecx
  mulx .Lrho+0(%rip), %rcx, %rbx
  adox %rcx, %rax
  adcx %rbx, %r10
  nop
  mulx .Lrho+8(%rip), %rcx, %rbx
  nop
  adox %rcx, %r10
  adcx %rbx, %r9
  mulx .Lrho+16(%rip), %rcx, %rbx
  adox %rcx, %r9
  adcx %rbx, %r11
  nop
  mulx .Lrho+24(%rip), %rcx, %rbx
  nop
  adcx %rbx, %r8
  adox %rcx, %r11
  mov 0x18(%rsi), %rcx
  adox .L0x0+0(%rip), %r8
  mov 0x10(%rsi), %rdx
  add %rcx, %rcx
  nop
  xor %ebx, %ebx
  nop
  nop
  mulx %rdx, %rbx, %r14
  adox %rbx, %r9
  adcx %r14, %r11
  mulx %rcx, %rbx, %r14
  adox %rbx, %r11
  adcx %r14, %r8
  adox .L0x0+0(%rip), %r8
  mov %rax, %rdx
  nop
  movabs $(MU), %rcx
  mulx %rcx, %rdx, %r14
  xor %ebx, %ebx
  nop
  movabs $(MU_HIGH), %r15
  imul %rax, %r15
  add %r14, %r15
  imul %r10, %rcx
  add %r15, %rcx
  xor %eax, %eax
  adcx .L0xffffffffffffffff+0(%rip), %r10
  mulx .Lmodulus+8(%rip), %rax, %r14
  adox %rax, %r10
  adcx %r14, %r9
  mulx .Lmodulus+16(%rip), %rax, %r14
  adcx %r14, %r11
  adox %rax, %r9
  mulx .Lmodulus+24(%rip), %rax, %r14
  adox %rax, %r11
  adcx %r14, %r8
  adox .L0x0+0(%rip), %r8
  adcx .L0x0+0(%rip), %rbx
  mov 0x18(%rsi), %rdx
  adox .L0x0+0(%rip), %rbx
  xor %eax, %eax
  mulx %rdx, %rax, %rsi
  nop
  nop
  nop
  adcx %rsi, %rbx
  adox %rax, %r8
  mov %rcx, %rdx
  nop
  adox .L0x0+0(%rip), %rbx
  xor %eax, %eax
  mulx .Lmodulus+0(%rip), %rax, %rcx
  adox %rax, %r10
  adcx %rcx, %r9
  mulx .Lmodulus+8(%rip), %rax, %rcx
  adcx %rcx, %r11
  adox %rax, %r9
  mulx .Lmodulus+16(%rip), %rax, %rcx
  adcx %rcx, %r8
  adox %rax, %r11
  nop
  mulx .Lmodulus+24(%rip), %rax, %rcx
  adcx %rcx, %rbx
  adox %rax, %r8
  nop
  nop
  adox .L0x0+0(%rip), %rbx
  xor %eax, %eax
  mov %r8, %rdx
  mov %r11, %rcx
  mov %rbx, %rsi
  mov %r9, %rax
  sbb .Lmodulus+0(%rip), %rax
  sbb .Lmodulus+8(%rip), %rcx
  sbb .Lmodulus+16(%rip), %rdx
  sbb .Lmodulus+24(%rip), %rsi
  cmovae %rcx, %r11
  cmovae %rax, %r9
  mov %r9, (%rdi)
  cmovae %rdx, %r8
  mov %r11, 8(%rdi)
  cmovae %rsi, %rbx
  mov %r8, 0x10(%rdi)
  mov %rbx, 0x18(%rdi)
  pop %rbx
  pop %r14
  pop %r15
  ret

.section .rodata
.balign 8
.Lmodulus: .quad MODULUS
.L0x0: .quad 0x0
.Lrho: .quad RHO
.L0xffffffffffffffff: .quad 0xffffffffffffffff
#endif
