#include "libpp/symbols/stubs.h"

#define MAX_STUB_SIZE 24
#define A64_BTI_C 0xd503245f
#define A64_BR_X17 0xd61f0220

struct code {
	uint8_t bytes[MAX_STUB_SIZE];
	struct op_cursor in;
};

static void load_code(const struct op_elf *elf, uint64_t offset, uint64_t size,
		      struct code *code)
{
	size = OP_MIN(size, sizeof(code->bytes));
	/* Instructions are little-endian on all of these machines. */
	code->in = op_cursor_over(code->bytes, size, false);
	if (!op_extent_read(&elf->extent, offset, code->bytes, size))
		op_cursor_fail(&code->in);
}

/* Step over @bytes if they come next. */
static bool take(struct op_cursor *in, const char *bytes)
{
	struct op_cursor ahead = *in;
	const uint8_t *next = op_read_bytes(&ahead, strlen(bytes));
	if (!next || memcmp(next, bytes, strlen(bytes)) != 0)
		return false;
	*in = ahead;
	return true;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);
	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static bool is_x86(const struct op_elf *elf)
{
	return elf->machine == EM_X86_64 || elf->machine == EM_386;
}

static void skip_endbr(struct op_cursor *in)
{
	if (!take(in, "\xf3\x0f\x1e\xfa"))
		take(in, "\xf3\x0f\x1e\xfb");
}

/* Each decoder reads an entry that starts at @address, and sets the rest. */

static bool decode_x86(const struct op_elf *elf, struct op_cursor *in,
		       uint64_t address, struct pp_stub *stub)
{
	skip_endbr(in);
	if (take(in, "\x41\xbb")) /* mold's mov $INDEX, %r11d */
		op_read_u32(in);
	take(in, "\xf2"); /* bnd */
	uint64_t base = 0;
	if (take(in, "\xff\x25")) { /* jmp *SLOT(%rip), or jmp *SLOT */
		if (elf->machine == EM_X86_64)
			base = address + in->position + 4;
	} else if (take(in, "\xff\xa3")) { /* jmp *SLOT(%ebx) */
		const struct op_elf_section *got =
			op_elf_section(elf, ".got.plt");
		got = got ? got : op_elf_section(elf, ".got");
		base = got ? got->address : 0;
	} else {
		return false;
	}
	stub->slot = base + sign_extend(op_read_u32(in), 32);
	stub->size = in->position < 8 && !take(in, "\x68") /* push */ ? 8 : 16;
	return true;
}

static bool decode_aarch64(struct op_cursor *in, uint64_t address,
			   struct pp_stub *stub)
{
	uint32_t page = op_read_u32(in);
	if (page == A64_BTI_C)
		page = op_read_u32(in);
	address += in->position - 4;
	uint32_t load = op_read_u32(in);
	if ((page & 0x9f00001f) != 0x90000010 || /* adrp x16, PAGE */
	    (load & 0xffc003ff) != 0xf9400211)	 /* ldr x17, [x16, REST] */
		return false;
	uint64_t pages = (page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3);
	stub->slot = (address & ~UINT64_C(0xfff)) +
		     (sign_extend(pages, 21) << 12) + (load >> 10 & 0xfff) * 8;
	while (op_read_u32(in) != A64_BR_X17 && !in->failed)
		;
	stub->size = in->position;
	return true;
}

static bool decode_arm(struct op_cursor *in, uint64_t address,
		       struct pp_stub *stub)
{
	uint32_t word = op_read_u32(in);
	if ((word & 0xfffff000) != 0xe28fc000) /* add ip, pc, PART */
		return false;
	stub->slot = address + 8;
	do {
		uint64_t part = word & 0xff;
		stub->slot += (part << 32 | part) >> (word >> 7 & 30);
		word = op_read_u32(in);
	} while ((word & 0xfffff000) == 0xe28cc000); /* add ip, ip, PART */
	stub->slot += word & 0xfff;
	stub->size = in->position;
	return (word & 0xfffff000) == 0xe5bcf000; /* ldr pc, [ip, REST]! */
}

static bool decode_riscv(struct op_cursor *in, uint64_t address,
			 struct pp_stub *stub)
{
	uint32_t upper = op_read_u32(in);
	uint32_t load = op_read_u32(in);
	stub->slot = address + sign_extend(upper & 0xfffff000, 32) +
		     sign_extend(load >> 20, 12);
	stub->size = 16;
	return (upper & 0xfff) == 0xe17 &&  /* auipc t3, UPPER */
	       (load & 0xfefff) == 0xe2e03; /* ld or lw t3, REST(t3) */
}

static bool decode_at(const struct op_elf *elf,
		      const struct op_elf_section *section,
		      struct pp_stub *stub)
{
	struct code code;
	struct op_cursor *in = &code.in;
	uint64_t address = section->address + stub->start;
	load_code(elf, section->offset + stub->start,
		  section->size - stub->start, &code);
	bool known = false;
	if (is_x86(elf))
		known = decode_x86(elf, in, address, stub);
	else if (elf->machine == EM_AARCH64)
		known = decode_aarch64(in, address, stub);
	else if (elf->machine == EM_ARM)
		known = decode_arm(in, address, stub);
	else if (elf->machine == EM_RISCV)
		known = decode_riscv(in, address, stub);
	if (!elf->wide)
		stub->slot &= UINT32_MAX;
	return known && !in->failed;
}

bool pp_decode_plt_entry(const struct op_elf *elf,
			 const struct op_elf_section *section,
			 uint64_t position, struct pp_stub *stub)
{
	/* Entries differ in size by linker and option: try each start. */
	uint64_t step = is_x86(elf) ? 8 : 4;
	uint64_t last = position - position % step;
	for (stub->start = last - OP_MIN(last, MAX_STUB_SIZE - step);
	     stub->start <= last; stub->start += step)
		if (decode_at(elf, section, stub) &&
		    position - stub->start < stub->size)
			return true;
	return false;
}

bool pp_decode_jump(const struct op_elf *elf, uint64_t offset, uint64_t size,
		    uint64_t *target)
{
	struct code code;
	struct op_cursor *in = &code.in;
	load_code(elf, offset, size, &code);
	if (is_x86(elf)) {
		skip_endbr(in);
		uint64_t distance = 0;
		if (take(in, "\xe9"))
			distance = sign_extend(op_read_u32(in), 32);
		else if (take(in, "\xeb"))
			distance = sign_extend(op_read_u8(in), 8);
		else
			return false;
		*target = offset + in->position + distance;
		return !in->failed;
	}
	uint32_t word = op_read_u32(in);
	if (word == A64_BTI_C)
		word = op_read_u32(in);
	*target = offset + in->position - 4 + sign_extend(word, 26) * 4;
	return elf->machine == EM_AARCH64 && word >> 26 == 5; /* b TARGET */
}
