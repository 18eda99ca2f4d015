// adx-jumps on 6 limbs, in the order that `python -m benchmarks.schedules` found on an AMD Zen 3.
// That kernel explains the arithmetic. Search again rather than edit this.
//
// Operands and results are below p. z may be x or y.
#include "kernel.h"

#if LIMBS == 6
.text
.balign 64
.globl mont_mul
mont_mul:
  push %rbp
  mov %rdx, %rcx
  mov (%rdx), %rdx
  push %r15
  push %r14
  push %r13
  push %r12
  push %rbx
  nop
  nop
  nop
  xor %ebx, %ebx
  mulx 8(%rsi), %rbx, %r9
  mulx (%rsi), %r11, %r10
  adc %rbx, %r10
  mulx 0x10(%rsi), %rbx, %r8
  adc %rbx, %r9
  mulx 0x18(%rsi), %rbx, %rax
  adc %rbx, %r8
  mulx 0x20(%rsi), %rbx, %r12
  adc %rbx, %rax
  mulx 0x28(%rsi), %rbx, %r14
  mov %r11, %rdx
  adc %rbx, %r12
  adc $0, %r14
  xor %ebx, %ebx
  xor %r15d, %r15d
  xor %r11d, %r11d
  mulx .Lrho+0(%rip), %r11, %r13
  adcx %r13, %r9
  adox %r11, %r10
  mulx .Lrho+8(%rip), %r11, %r13
  adcx %r13, %r8
  adox %r11, %r9
  mulx .Lrho+16(%rip), %r11, %r13
  adox %r11, %r8
  adcx %r13, %rax
  nop
  mulx .Lrho+24(%rip), %r11, %r13
  nop
  nop
  nop
  nop
  adox %r11, %rax
  adcx %r13, %r12
  mulx .Lrho+32(%rip), %r11, %r13
  adcx %r13, %r14
  adox %r11, %r12
  nop
  mulx .Lrho+40(%rip), %r11, %r13
  nop
  adox %r11, %r14
  adcx %r13, %r15
  mov 8(%rcx), %rdx
  adox .L0x0+0(%rip), %r15
  xor %r11d, %r11d
  nop
  mulx (%rsi), %r11, %r13
  adcx %r13, %r9
  adox %r11, %r10
  mulx 8(%rsi), %r11, %r13
  nop
  nop
  adox %r11, %r9
  adcx %r13, %r8
  mulx 0x10(%rsi), %r11, %r13
  adcx %r13, %rax
  adox %r11, %r8
  mulx 0x18(%rsi), %r11, %r13
  adcx %r13, %r12
  adox %r11, %rax
  mulx 0x20(%rsi), %r11, %r13
  adcx %r13, %r14
  adox %r11, %r12
  mulx 0x28(%rsi), %r11, %r13
  adcx %r13, %r15
  adox %r11, %r14
  mov %r10, %rdx
  adox .L0x0+0(%rip), %r15
  xor %r11d, %r11d
  xor %r10d, %r10d
  nop
  mulx .Lrho+0(%rip), %r10, %r13
  adcx %r13, %r8
  adox %r10, %r9
  nop
  mulx .Lrho+8(%rip), %r10, %r13
  adox %r10, %r8
  nop
  adcx %r13, %rax
  mulx .Lrho+16(%rip), %r10, %r13
  nop
  adcx %r13, %r12
  adox %r10, %rax
  nop
  mulx .Lrho+24(%rip), %r10, %r13
  adox %r10, %r12
  nop
  nop
  adcx %r13, %r14
  mulx .Lrho+32(%rip), %r10, %r13
  nop
  adox %r10, %r14
  adcx %r13, %r15
  mulx .Lrho+40(%rip), %r10, %r13
  adox %r10, %r15
  mov 0x10(%rcx), %rdx
  adcx %r13, %r11
  adox .L0x0+0(%rip), %r11
  xor %r10d, %r10d
  mulx (%rsi), %r10, %r13
  nop
  adox %r10, %r9
  adcx %r13, %r8
  mulx 8(%rsi), %r10, %r13
  adox %r10, %r8
  adcx %r13, %rax
  nop
  mulx 0x10(%rsi), %r10, %r13
  adcx %r13, %r12
  adox %r10, %rax
  mulx 0x18(%rsi), %r10, %r13
  adox %r10, %r12
  adcx %r13, %r14
  nop
  mulx 0x20(%rsi), %r10, %r13
  nop
  adox %r10, %r14
  nop
  nop
  adcx %r13, %r15
  mulx 0x28(%rsi), %r10, %r13
  nop
  adcx %r13, %r11
  mov %r9, %rdx
  adox %r10, %r15
  adox .L0x0+0(%rip), %r11
  nop
  xor %r10d, %r10d
  xor %r9d, %r9d
  mulx .Lrho+0(%rip), %r9, %r13
  nop
  adox %r9, %r8
  adcx %r13, %rax
  mulx .Lrho+8(%rip), %r9, %r13
  adcx %r13, %r12
  adox %r9, %rax
  nop
  mulx .Lrho+16(%rip), %r9, %r13
  adcx %r13, %r14
  nop
  adox %r9, %r12
  mulx .Lrho+24(%rip), %r9, %r13
  adox %r9, %r14
  adcx %r13, %r15
  nop
  mulx .Lrho+32(%rip), %r9, %r13
  nop
  adcx %r13, %r11
  nop
  adox %r9, %r15
  mulx .Lrho+40(%rip), %r9, %r13
  adox %r9, %r11
  adcx %r13, %r10
  mov 0x18(%rcx), %rdx
  adox .L0x0+0(%rip), %r10
  xor %r9d, %r9d
  nop
  mulx (%rsi), %r9, %r13
  adcx %r13, %rax
  adox %r9, %r8
  nop
  nop
  mulx 8(%rsi), %r9, %r13
  adcx %r13, %r12
  adox %r9, %rax
  mulx 0x10(%rsi), %r9, %r13
  adcx %r13, %r14
  adox %r9, %r12
  mulx 0x18(%rsi), %r9, %r13
  adcx %r13, %r15
  nop
  adox %r9, %r14
  mulx 0x20(%rsi), %r9, %r13
  adox %r9, %r15
  adcx %r13, %r11
  nop
  mulx 0x28(%rsi), %r9, %r13
  mov %r8, %rdx
  adox %r9, %r11
  nop
  nop
  nop
  adcx %r13, %r10
  nop
  nop
  adox .L0x0+0(%rip), %r10
  xor %r9d, %r9d
  xor %r8d, %r8d
  mulx .Lrho+0(%rip), %r8, %r13
  adox %r8, %rax
  nop
  adcx %r13, %r12
  mulx .Lrho+8(%rip), %r8, %r13
  nop
  adox %r8, %r12
  adcx %r13, %r14
  mulx .Lrho+16(%rip), %r8, %r13
  adcx %r13, %r15
  adox %r8, %r14
  nop
  mulx .Lrho+24(%rip), %r8, %r13
  nop
  adcx %r13, %r11
  nop
  adox %r8, %r15
  mulx .Lrho+32(%rip), %r8, %r13
  adox %r8, %r11
  adcx %r13, %r10
  mulx .Lrho+40(%rip), %r8, %r13
  adox %r8, %r10
  mov 0x20(%rcx), %rdx
  adcx %r13, %r9
  adox .L0x0+0(%rip), %r9
  nop
  xor %r8d, %r8d
  mulx (%rsi), %r8, %r13
  adcx %r13, %r12
  nop
  adox %r8, %rax
  mulx 8(%rsi), %r8, %r13
  adcx %r13, %r14
  adox %r8, %r12
  mulx 0x10(%rsi), %r8, %r13
  adox %r8, %r14
  nop
  nop
  adcx %r13, %r15
  mulx 0x18(%rsi), %r8, %r13
  adox %r8, %r15
  adcx %r13, %r11
  mulx 0x20(%rsi), %r8, %r13
  adox %r8, %r11
  adcx %r13, %r10
  nop
  mulx 0x28(%rsi), %r8, %r13
  mov 0x28(%rcx), %rdx
  adox %r8, %r10
  nop
  nop
  adcx %r13, %r9
  adox .L0x0+0(%rip), %r9
  xor %ecx, %ecx
  mulx (%rsi), %rcx, %r8
  adox %rcx, %r12
  adcx %r8, %r14
  nop
  mulx 8(%rsi), %rcx, %r8
  adox %rcx, %r14
  nop
  adcx %r8, %r15
  mulx 0x10(%rsi), %rcx, %r8
  adcx %r8, %r11
  adox %rcx, %r15
  nop
  mulx 0x18(%rsi), %rcx, %r8
  adox %rcx, %r11
  nop
  nop
  adcx %r8, %r10
  nop
  nop
  mulx 0x20(%rsi), %rcx, %r8
  adox %rcx, %r10
  adcx %r8, %r9
  mulx 0x28(%rsi), %rcx, %r8
  nop
  adox %rcx, %r9
  adcx %r8, %rbx
  nop
  mov %rax, %rdx
  movabs $(MU), %rcx
  adox .L0x0+0(%rip), %rbx
  movabs $(MU_HIGH), %r8
  mulx %rcx, %rdx, %rsi
  imul %rax, %r8
  add %rsi, %r8
  imul %r12, %rcx
  add %r8, %rcx
  xor %eax, %eax
  adcx .L0xffffffffffffffff+0(%rip), %r12
  mulx .Lmodulus+8(%rip), %rax, %rsi
  nop
  adcx %rsi, %r14
  nop
  adox %rax, %r12
  mulx .Lmodulus+16(%rip), %rax, %rsi
  adcx %rsi, %r15
  adox %rax, %r14
  nop
  mulx .Lmodulus+24(%rip), %rax, %rsi
  nop
  adox %rax, %r15
  adcx %rsi, %r11
  nop
  mulx .Lmodulus+32(%rip), %rax, %rsi
  adox %rax, %r11
  adcx %rsi, %r10
  nop
  nop
  mulx .Lmodulus+40(%rip), %rax, %rsi
  adcx %rsi, %r9
  adox %rax, %r10
  adcx .L0x0+0(%rip), %rbx
  nop
  adox .L0x0+0(%rip), %r9
  adox .L0x0+0(%rip), %rbx
  mov %rcx, %rdx
  xor %eax, %eax
  nop
  mulx .Lmodulus+0(%rip), %rax, %rcx
  adox %rax, %r12
  adcx %rcx, %r14
  nop
  mulx .Lmodulus+8(%rip), %rax, %rcx
  adox %rax, %r14
  adcx %rcx, %r15
  nop
  mulx .Lmodulus+16(%rip), %rax, %rcx
  adox %rax, %r15
  nop
  adcx %rcx, %r11
  nop
  nop
  mulx .Lmodulus+24(%rip), %rax, %rcx
  adox %rax, %r11
  nop
  adcx %rcx, %r10
  nop
  mulx .Lmodulus+32(%rip), %rax, %rcx
  nop
  adox %rax, %r10
  adcx %rcx, %r9
  mulx .Lmodulus+40(%rip), %rax, %rcx
  adcx %rcx, %rbx
  adox %rax, %r9
  adox .L0x0+0(%rip), %rbx
  mov %r15, %rcx
  xor %eax, %eax
  mov %r14, %rax
  sbb .Lmodulus+0(%rip), %rax
  sbb .Lmodulus+8(%rip), %rcx
  mov %r11, %rdx
  mov %r9, %r8
  sbb .Lmodulus+16(%rip), %rdx
  mov %r10, %rsi
  nop
  sbb .Lmodulus+24(%rip), %rsi
  sbb .Lmodulus+32(%rip), %r8
  mov %rbx, %r12
  sbb .Lmodulus+40(%rip), %r12
  nop
  cmovae %rax, %r14
  cmovae %rcx, %r15
  nop
  cmovae %rdx, %r11
  mov %r14, (%rdi)
  cmovae %rsi, %r10
  nop
  cmovae %r8, %r9
  cmovae %r12, %rbx
  mov %r15, 8(%rdi)
  mov %r11, 0x10(%rdi)
  mov %r10, 0x18(%rdi)
  mov %r9, 0x20(%rdi)
  nop
  mov %rbx, 0x28(%rdi)
  nop
  pop %rbx
  nop
  pop %r12
  pop %r13
  pop %r14
  pop %r15
  pop %rbp
  ret

.balign 64
.globl mont_sqr
mont_sqr:
  push %rbp
  push %r15
  push %r14
  push %r13
  push %r12
  push %rbx
  mov %rdi, -0x10(%rsp)
  mov 0x10(%rsi), %rax
  mov 8(%rsi), %r11
  mov %r11, %rcx
  shr $0x3F, %rcx
  lea (%rcx,%rax,2), %r15
  mov 0x18(%rsi), %rcx
  shr $0x3F, %rax
  lea (%rax,%rcx,2), %rdi
  mov (%rsi), %rdx
  shr $0x3F, %rcx
  mov %rdi, -0x18(%rsp)
  mov 0x20(%rsi), %rax
  lea (%rcx,%rax,2), %r13
  shr $0x3F, %rax
  mov 0x28(%rsi), %rcx
  lea (%rax,%rcx,2), %r12
  nop
  add %r11, %r11
  xor %ebp, %ebp
  mulx %r11, %rbp, %r8
  mov %r12, -8(%rsp)
  nop
  mulx %rdx, %r10, %r9
  adc %rbp, %r9
  mulx %r15, %rbp, %rcx
  adc %rbp, %r8
  mulx %rdi, %rbp, %rax
  adc %rbp, %rcx
  mulx %r13, %rbp, %r14
  adc %rbp, %rax
  mulx -8(%rsp), %rbp, %rbx
  mov %r10, %rdx
  mov %r13, %r11
  adc %rbp, %r14
  adc $0, %rbx
  xor %r15d, %r15d
  xor %r10d, %r10d
  mulx .Lrho+0(%rip), %r10, %rbp
  adcx %rbp, %r8
  adox %r10, %r9
  mulx .Lrho+8(%rip), %r10, %rbp
  adcx %rbp, %rcx
  adox %r10, %r8
  mulx .Lrho+16(%rip), %r10, %rbp
  adcx %rbp, %rax
  nop
  adox %r10, %rcx
  mulx .Lrho+24(%rip), %r10, %rbp
  adcx %rbp, %r14
  adox %r10, %rax
  nop
  mulx .Lrho+32(%rip), %r10, %rbp
  adcx %rbp, %rbx
  adox %r10, %r14
  mulx .Lrho+40(%rip), %r10, %rbp
  adcx %rbp, %r15
  nop
  adox %r10, %rbx
  nop
  mov 0x10(%rsi), %r10
  nop
  adox .L0x0+0(%rip), %r15
  mov 8(%rsi), %rdx
  add %r10, %r10
  xor %ebp, %ebp
  nop
  mulx %rdx, %rbp, %rdi
  adox %rbp, %r8
  adcx %rdi, %rcx
  mulx %r10, %rbp, %rdi
  mov -0x18(%rsp), %r13
  adox %rbp, %rcx
  adcx %rdi, %rax
  mulx %r13, %rbp, %rdi
  nop
  adcx %rdi, %r14
  adox %rbp, %rax
  nop
  mulx %r11, %rbp, %rdi
  adox %rbp, %r14
  adcx %rdi, %rbx
  mulx %r12, %rbp, %rdi
  adcx %rdi, %r15
  nop
  mov %r9, %rdx
  adox %rbp, %rbx
  adox .L0x0+0(%rip), %r15
  xor %r10d, %r10d
  xor %edi, %edi
  mulx .Lrho+0(%rip), %rdi, %r9
  nop
  nop
  adcx %r9, %rcx
  adox %rdi, %r8
  mulx .Lrho+8(%rip), %rdi, %r9
  adcx %r9, %rax
  adox %rdi, %rcx
  mulx .Lrho+16(%rip), %rdi, %r9
  adox %rdi, %rax
  adcx %r9, %r14
  mulx .Lrho+24(%rip), %rdi, %r9
  adox %rdi, %r14
  adcx %r9, %rbx
  mulx .Lrho+32(%rip), %rdi, %r9
  nop
  adcx %r9, %r15
  adox %rdi, %rbx
  mulx .Lrho+40(%rip), %rdi, %r9
  adcx %r9, %r10
  mov 0x10(%rsi), %rdx
  adox %rdi, %r15
  adox .L0x0+0(%rip), %r10
  mov 0x18(%rsi), %rdi
  add %rdi, %rdi
  nop
  xor %r9d, %r9d
  nop
  mulx %rdx, %r9, %rbp
  adcx %rbp, %r14
  adox %r9, %rax
  mulx %rdi, %r9, %rbp
  adcx %rbp, %rbx
  nop
  adox %r9, %r14
  mulx %r11, %r9, %rbp
  nop
  adcx %rbp, %r15
  adox %r9, %rbx
  mulx %r12, %r9, %rbp
  adox %r9, %r15
  adcx %rbp, %r10
  adox .L0x0+0(%rip), %r10
  xor %r9d, %r9d
  mov %r8, %rdx
  xor %edi, %edi
  mulx .Lrho+0(%rip), %rdi, %r8
  adox %rdi, %rcx
  adcx %r8, %rax
  mulx .Lrho+8(%rip), %rdi, %r8
  adox %rdi, %rax
  adcx %r8, %r14
  nop
  mulx .Lrho+16(%rip), %rdi, %r8
  adcx %r8, %rbx
  adox %rdi, %r14
  mulx .Lrho+24(%rip), %rdi, %r8
  adcx %r8, %r15
  adox %rdi, %rbx
  mulx .Lrho+32(%rip), %rdi, %r8
  adox %rdi, %r15
  adcx %r8, %r10
  mulx .Lrho+40(%rip), %rdi, %r8
  adcx %r8, %r9
  adox %rdi, %r10
  adox .L0x0+0(%rip), %r9
  mov 0x20(%rsi), %rdi
  nop
  mov 0x18(%rsi), %rdx
  add %rdi, %rdi
  xor %r8d, %r8d
  mulx %rdx, %r8, %r13
  adox %r8, %rbx
  adcx %r13, %r15
  nop
  mulx %rdi, %r8, %r13
  adox %r8, %r15
  adcx %r13, %r10
  mulx %r12, %r8, %r13
  adcx %r13, %r9
  mov %rcx, %rdx
  adox %r8, %r10
  adox .L0x0+0(%rip), %r9
  xor %r8d, %r8d
  xor %ecx, %ecx
  mulx .Lrho+0(%rip), %rcx, %rdi
  adox %rcx, %rax
  adcx %rdi, %r14
  mulx .Lrho+8(%rip), %rcx, %rdi
  adox %rcx, %r14
  adcx %rdi, %rbx
  mulx .Lrho+16(%rip), %rcx, %rdi
  adox %rcx, %rbx
  adcx %rdi, %r15
  mulx .Lrho+24(%rip), %rcx, %rdi
  adcx %rdi, %r10
  adox %rcx, %r15
  mulx .Lrho+32(%rip), %rcx, %rdi
  adcx %rdi, %r9
  adox %rcx, %r10
  mulx .Lrho+40(%rip), %rcx, %rdi
  adox %rcx, %r9
  adcx %rdi, %r8
  mov 0x28(%rsi), %rcx
  mov 0x20(%rsi), %rdx
  nop
  adox .L0x0+0(%rip), %r8
  add %rcx, %rcx
  xor %edi, %edi
  mulx %rdx, %rdi, %r12
  adox %rdi, %r10
  adcx %r12, %r9
  mulx %rcx, %rdi, %r12
  adcx %r12, %r8
  adox %rdi, %r9
  mov %rax, %rdx
  nop
  adox .L0x0+0(%rip), %r8
  movabs $(MU_HIGH), %r12
  movabs $(MU), %rcx
  imul %rax, %r12
  mulx %rcx, %rdx, %rdi
  nop
  add %rdi, %r12
  imul %r14, %rcx
  add %r12, %rcx
  xor %r11d, %r11d
  xor %eax, %eax
  mulx .Lmodulus+8(%rip), %rax, %rdi
  adcx .L0xffffffffffffffff+0(%rip), %r14
  nop
  adox %rax, %r14
  adcx %rdi, %rbx
  nop
  mulx .Lmodulus+16(%rip), %rax, %rdi
  adcx %rdi, %r15
  adox %rax, %rbx
  mulx .Lmodulus+24(%rip), %rax, %rdi
  adox %rax, %r15
  adcx %rdi, %r10
  nop
  mulx .Lmodulus+32(%rip), %rax, %rdi
  adcx %rdi, %r9
  adox %rax, %r10
  mulx .Lmodulus+40(%rip), %rax, %rdi
  adox %rax, %r9
  nop
  adcx %rdi, %r8
  adox .L0x0+0(%rip), %r8
  adcx .L0x0+0(%rip), %r11
  mov 0x28(%rsi), %rdx
  adox .L0x0+0(%rip), %r11
  xor %eax, %eax
  mulx %rdx, %rax, %rsi
  adcx %rsi, %r11
  nop
  adox %rax, %r8
  adox .L0x0+0(%rip), %r11
  mov %rcx, %rdx
  xor %eax, %eax
  mulx .Lmodulus+0(%rip), %rax, %rcx
  adcx %rcx, %rbx
  nop
  adox %rax, %r14
  mulx .Lmodulus+8(%rip), %rax, %rcx
  adcx %rcx, %r15
  adox %rax, %rbx
  nop
  mulx .Lmodulus+16(%rip), %rax, %rcx
  nop
  adcx %rcx, %r10
  adox %rax, %r15
  mulx .Lmodulus+24(%rip), %rax, %rcx
  adox %rax, %r10
  nop
  adcx %rcx, %r9
  mulx .Lmodulus+32(%rip), %rax, %rcx
  adcx %rcx, %r8
  adox %rax, %r9
  mulx .Lmodulus+40(%rip), %rax, %rcx
  mov %r9, %rsi
  adox %rax, %r8
  mov %r8, %rdi
  adcx %rcx, %r11
  adox .L0x0+0(%rip), %r11
  xor %eax, %eax
  mov %r15, %rcx
  mov %rbx, %rax
  sbb .Lmodulus+0(%rip), %rax
  mov %r10, %rdx
  nop
  sbb .Lmodulus+8(%rip), %rcx
  sbb .Lmodulus+16(%rip), %rdx
  mov %r11, %r14
  nop
  sbb .Lmodulus+24(%rip), %rsi
  sbb .Lmodulus+32(%rip), %rdi
  nop
  sbb .Lmodulus+40(%rip), %r14
  cmovae %rax, %rbx
  cmovae %rcx, %r15
  nop
  cmovae %rdx, %r10
  mov -0x10(%rsp), %rax
  cmovae %r14, %r11
  mov %rbx, (%rax)
  mov %r15, 8(%rax)
  cmovae %rsi, %r9
  mov %r10, 0x10(%rax)
  pop %rbx
  mov %r9, 0x18(%rax)
  cmovae %rdi, %r8
  mov %r8, 0x20(%rax)
  pop %r12
  pop %r13
  pop %r14
  nop
  pop %r15
  pop %rbp
  mov %r11, 0x28(%rax)
  ret

.section .rodata
.balign 8
.Lrho: .quad RHO
.L0x0: .quad 0x0
.L0xffffffffffffffff: .quad 0xffffffffffffffff
.Lmodulus: .quad MODULUS
#endif
