/* A 32-bit x86 program that needs no library. */
_Noreturn void spin(void);

void spin(void)
{
	for (volatile int i = 0; i < 100000000; i++)
		;
	for (;;)
		__asm__ volatile("int $0x80" : : "a"(1), "b"(0)); /* exit(0) */
}
