#include "libpp/oprofile/abi.h"

#include "libop/file.h"

#define MAX_FILE_SIZE 65536
#define MAX_STRUCT_SIZE 4096
#define MAGIC_SIZE 4

static const struct {
	const char *name; /* NULL: the `abi` file does not list it */
	uint32_t size;
} fields[PP_ABI_FIELDS] = {
	[PP_FIELD_VERSION] = { "offsetof_header_version", 4 },
	[PP_FIELD_CPU_TYPE] = { "offsetof_header_cpu_type", 4 },
	[PP_FIELD_EVENT_CODE] = { "offsetof_header_ctr_event", 4 },
	[PP_FIELD_UNIT_MASK] = { "offsetof_header_ctr_um", 4 },
	[PP_FIELD_PERIOD] = { "offsetof_header_ctr_count", 4 },
	[PP_FIELD_IS_KERNEL] = { "offsetof_header_is_kernel", 4 },
	[PP_FIELD_CPU_SPEED] = { "offsetof_header_cpu_speed", 8 },
	[PP_FIELD_MTIME] = { "offsetof_header_mtime", 8 },
	[PP_FIELD_CALLEE_IS_KERNEL] = { "offsetof_header_cg_to_is_kernel", 4 },
	[PP_FIELD_IS_SPU] = { NULL, 4 },
	[PP_FIELD_EMBEDDED_OFFSET] = { NULL, 8 },
	[PP_FIELD_ANON_START] = { "offsetof_header_anon_start", 8 },
	[PP_FIELD_CALLEE_ANON_START] = { "offsetof_header_cg_to_anon_start",
					 8 },
	[PP_FIELD_CAPACITY] = { "offsetof_descr_size", 4 },
	[PP_FIELD_USED] = { "offsetof_descr_current_size", 4 },
	[PP_FIELD_KEY] = { "offsetof_node_key", 8 },
	[PP_FIELD_COUNT] = { "offsetof_node_value", 4 },
	[PP_FIELD_NEXT] = { "offsetof_node_next", 4 },
};

static uint32_t round_up(uint32_t value, uint32_t alignment)
{
	return (value + alignment - 1) / alignment * alignment;
}

struct pp_abi pp_abi_of(uint32_t version, struct pp_platform platform)
{
	struct pp_abi abi = { .big_endian = platform.big_endian,
			      .descriptor_size = 32,
			      .node_size = 16 };
	bool has_cell = version < PP_VERSION_1_0;
	uint32_t end = MAGIC_SIZE;
	for (int i = 0; i < PP_ABI_FIELDS; i++) {
		if (i == PP_FIELD_CAPACITY) {
			/* Those headers end in a spare word. */
			abi.header_size = round_up(end + (has_cell ? 4 : 0),
						   platform.alignment);
		}
		if (i == PP_FIELD_CAPACITY || i == PP_FIELD_KEY)
			end = 0;
		if (!fields[i].name && !has_cell)
			continue;
		uint32_t size =
			i == PP_FIELD_MTIME && version < PP_VERSION_0_9_9
				? platform.time_size
				: fields[i].size;
		end = round_up(end, OP_MIN(size, platform.alignment));
		abi.fields[i] = (struct pp_field){ end, size };
		end += size;
	}
	return abi;
}

struct pp_abi pp_abi_native(uint32_t version)
{
	return pp_abi_of(version, (struct pp_platform){ OP_HOST_BIG_ENDIAN,
							_Alignof(uint64_t),
							sizeof(long) });
}

bool pp_abi_equal(const struct pp_abi *a, const struct pp_abi *b)
{
	return a->big_endian == b->big_endian &&
	       a->header_size == b->header_size &&
	       a->descriptor_size == b->descriptor_size &&
	       a->node_size == b->node_size &&
	       memcmp(a->fields, b->fields, sizeof(a->fields)) == 0;
}

/* A line of the file that we need, and where its number goes. */
struct wanted {
	const char *name;
	uint32_t *value;
	bool found;
};

static int read_lines(char *text, struct wanted *wanted, size_t count,
		      struct op_error *err)
{
	if (op_starts_with(text, OP_BYTE_ORDER_MARK))
		text += strlen(OP_BYTE_ORDER_MARK);
	for (char *line; (line = strsep(&text, "\n"));) {
		line = op_trim(line);
		const char *name = strsep(&line, " \t");
		for (size_t i = 0; i < count; i++) {
			uint64_t value;
			if (strcmp(name, wanted[i].name) != 0)
				continue;
			if (!line || !op_parse_number(op_trim(line),
						      MAX_STRUCT_SIZE, &value))
				return op_reject(err,
						 "%s is not a number up to %d",
						 name, MAX_STRUCT_SIZE);
			*wanted[i].value = value;
			wanted[i].found = true;
		}
	}
	for (size_t i = 0; i < count; i++)
		if (!wanted[i].found)
			return op_reject(err, "it has no line for %s",
					 wanted[i].name);
	return 0;
}

/* The file tells of these only by the room that it leaves for them. */
static void infer_unlisted(struct pp_field *field)
{
	uint32_t flag = field[PP_FIELD_CALLEE_IS_KERNEL].offset;
	uint32_t anon = field[PP_FIELD_ANON_START].offset;
	if (flag == field[PP_FIELD_MTIME].offset + 4)
		field[PP_FIELD_MTIME].size = 4;
	if (anon >= flag + 16) {
		field[PP_FIELD_IS_SPU] = (struct pp_field){ flag + 4, 4 };
		field[PP_FIELD_EMBEDDED_OFFSET] =
			(struct pp_field){ anon - 8, 8 };
	}
}

static int check_bounds(const struct pp_abi *abi, struct op_error *err)
{
	for (int i = 0; i < PP_ABI_FIELDS; i++) {
		uint32_t room = i < PP_FIELD_CAPACITY ? abi->header_size
				: i < PP_FIELD_KEY    ? abi->descriptor_size
						      : abi->node_size;
		if (fields[i].name &&
		    abi->fields[i].offset + abi->fields[i].size > room)
			return op_reject(err, "%s is beyond its struct",
					 fields[i].name);
	}
	return 0;
}

int pp_abi_parse(char *text, struct pp_abi *abi, struct op_error *err)
{
	*abi = (struct pp_abi){ 0 };
	uint32_t little_endian;
	struct wanted wanted[4 + PP_ABI_FIELDS] = {
		{ "little_endian", &little_endian, false },
		{ "sizeof_struct_opd_header", &abi->header_size, false },
		{ "sizeof_odb_descr_t", &abi->descriptor_size, false },
		{ "sizeof_odb_node_t", &abi->node_size, false },
	};
	size_t count = 4;
	for (int i = 0; i < PP_ABI_FIELDS; i++) {
		if (!fields[i].name)
			continue;
		abi->fields[i].size = fields[i].size;
		wanted[count++] =
			(struct wanted){ fields[i].name, &abi->fields[i].offset,
					 false };
	}
	if (read_lines(text, wanted, count, err) < 0)
		return -1;
	abi->big_endian = !little_endian;
	infer_unlisted(abi->fields);
	return check_bounds(abi, err);
}

int pp_abi_read(int dir, const char *name, struct pp_abi *abi,
		struct op_error *err)
{
	OP_AUTO_BUFFER struct op_buffer text = { 0 };
	if (op_file_read(dir, name, MAX_FILE_SIZE, &text, err) < 0)
		return -1;
	return pp_abi_parse((char *)text.bytes, abi, err);
}
