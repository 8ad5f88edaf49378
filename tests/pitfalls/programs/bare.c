/* An i386 program that needs no C library. */
static __attribute__((noinline)) void hot(void)
{
	for (volatile int i = 0; i < 100000000; i++)
		;
}

static __attribute__((noinline)) void caller(void)
{
	hot();
}

void start(void);
void start(void)
{
	caller();
	__asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
