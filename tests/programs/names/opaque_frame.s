# A main that spins in a frame which only its .debug_frame describes: no instruction near the loop
# tells where the return address is.
	.cfi_sections .debug_frame
	.text
	.globl main
	.type main, @function
main:
	.cfi_startproc
	push %rbx
	.cfi_def_cfa_offset 16
	.cfi_offset %rbx, -16
	mov %rsp, %rbx
	.cfi_def_cfa_register %rbx
	shl $8, %edi
	sub %rdi, %rsp
	movq $0, (%rsp)
	mov $100000000, %ecx
	lea 1f(%rip), %rax
	lea 2f(%rip), %rdx
	jmp *%rax
1:	dec %ecx
	cmovz %rdx, %rax
	jmp *%rax
2:	mov %rbx, %rsp
	pop %rbx
	.cfi_def_cfa %rsp, 8
	xor %eax, %eax
	ret
	.cfi_endproc
	.size main, . - main
	.section .note.GNU-stack, "", @progbits
