/* Spends its time under one function whose CFA expression never ends. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

__attribute__((noinline, used)) void spin(void)
{
	for (long i = 0; i < 100000000; i++)
		USE(i);
}

__attribute__((noinline, used)) void hostile(void)
{
	/* DW_CFA_def_cfa_expression: DW_OP_skip -3 */
	__asm__ volatile(".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff");
	spin();
	USE(0);
}

int main(void)
{
	hostile();
	spin();
	USE(0);
	return 0;
}
