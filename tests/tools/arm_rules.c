/*
 * usage: arm_rules FILE <LINES
 *
 * Each line is "pc", "arm", "thumb" or "exidx" and an address in hex: that of
 * an instruction about to run, of one that a call in that set returns to, or of
 * one to look up in .ARM.exidx. Prints "-", or the CFA and the saved registers
 * there, as in "r13+16 r7@-8 r14@-4".
 */
#include "daemon/unwind/arm.h"
#include "daemon/unwind/table.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void print_rule(const struct opd_rule *rule)
{
	if (rule->kind != OPD_RULE_ACTIONS) {
		puts("-");
		return;
	}
	printf("r%d%+d", rule->cfa.operand, rule->cfa.offset);
	for (unsigned i = 0; i < rule->action_count; i++)
		if (rule->actions[i].kind == OPD_AT_OFFSET)
			printf(" r%d@%d",
			       OP_MIN(rule->actions[i].column, ARM_LR),
			       rule->actions[i].offset);
	putchar('\n');
}

static void print_entry(const struct op_elf *elf, uint64_t offset)
{
	struct opd_row row;
	struct opd_rule_draft draft;
	opd_rule_begin(&draft, OPD_RULE_NONE, 0);
	if (opd_exidx_row(elf, offset, &row))
		opd_rule_pack(&draft, &row, ARM_LR, 0, &opd_arm);
	print_rule(&draft.rule);
}

int main(int argc, char **argv)
{
	OP_AUTO_ELF struct op_elf elf = { 0 };
	struct op_error error;
	int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
	if (fd < 0 ||
	    op_elf_open(&elf, op_extent_of_file(fd, lseek(fd, 0, SEEK_END)),
			&error) < 0)
		errx(2, "usage: arm_rules FILE <LINES");
	struct opd_unwind_table *table = opd_unwind_table_create(&elf);
	for (char kind[8], address[20];
	     scanf("%7s %19s", kind, address) == 2;) {
		uint64_t offset;
		bool in_call = strcmp(kind, "pc") != 0;
		if (!op_elf_offset_of(&elf, strtoull(address, NULL, 16),
				      &offset))
			puts("-");
		else if (strcmp(kind, "exidx") == 0)
			print_entry(&elf, offset);
		else
			print_rule(opd_table_rule(
				table, opd_arm.sets[strcmp(kind, "thumb") == 0],
				offset - in_call, in_call));
	}
	opd_unwind_table_destroy(table);
	return 0;
}
