#include "libpp/oprofile/sample_file.h"

#include "libop/cleanup.h"
#include "libop/file.h"

#include <inttypes.h>

#define MAGIC "DAE\n"
#define MAGIC_SIZE 4
#define FIRST_CAPACITY 128
#define MAX_FILE_SIZE ((size_t)1 << 30)

static uint64_t field_at(struct op_cursor in, uint64_t base,
			 struct pp_field field)
{
	op_cursor_seek(&in, base + field.offset);
	return field.size ? op_read_word(&in, field.size == 8) : 0;
}

static uint64_t node_position(const struct pp_abi *abi, uint64_t index)
{
	return abi->header_size + abi->descriptor_size + index * abi->node_size;
}

static uint64_t size_for(const struct pp_abi *abi, uint64_t capacity)
{
	return node_position(abi, capacity) +
	       capacity * abi->fields[PP_FIELD_NEXT].size;
}

static uint64_t descriptor_field(struct op_cursor in, const struct pp_abi *abi,
				 enum pp_abi_field field)
{
	return field_at(in, abi->header_size, abi->fields[field]);
}

/* How long @in should be if it has this layout; 0 if it cannot have it. */
static uint64_t expected_size(struct op_cursor in, const struct pp_abi *abi)
{
	uint64_t capacity = descriptor_field(in, abi, PP_FIELD_CAPACITY);
	uint64_t used = descriptor_field(in, abi, PP_FIELD_USED);
	bool sound = abi->big_endian == in.big_endian && used &&
		     used <= capacity && !(capacity & (capacity - 1));
	return sound ? size_for(abi, capacity) : 0;
}

/*
 * Format 0x11 is as long on PowerPC or ARM as on a 64-bit machine. Read as 64
 * bits, their 32-bit time and the flag after it make no plausible time.
 */
static uint32_t guess_time_size(struct op_cursor in)
{
	struct pp_abi wide = pp_abi_of(PP_VERSION_0_9_7,
				       (struct pp_platform){ false, 8, 8 });
	uint64_t time = field_at(in, 0, wide.fields[PP_FIELD_MTIME]);
	return time > UINT32_MAX || (in.big_endian && time == 1) ? 4 : 8;
}

static int choose_abi(struct op_cursor in, uint32_t version,
		      const struct pp_abi *given, struct pp_abi *chosen,
		      struct op_error *err)
{
	struct pp_platform usual = { in.big_endian, 8, guess_time_size(in) };
	struct pp_platform packed = { in.big_endian, 4, 4 };
	const struct pp_abi candidates[] = {
		given ? *given : pp_abi_of(version, usual),
		pp_abi_of(version, usual),
		pp_abi_of(version, packed),
	};
	uint64_t likely = 0;
	for (size_t i = 0; i < OP_COUNT_OF(candidates); i++) {
		*chosen = candidates[i];
		uint64_t size = expected_size(in, chosen);
		if (size == in.size)
			return 0;
		likely = likely ? likely : size;
	}
	if (likely)
		return op_reject(err, "it is %s: %zu bytes instead of %" PRIu64,
				 likely > in.size ? "truncated" : "corrupt",
				 in.size, likely);
	return in.size < node_position(&candidates[0], 0)
		       ? op_reject(err, "it is truncated inside its header")
		       : op_reject(err, "it is corrupt: its table has no "
					"possible size");
}

/* Also sets the byte order of @in, which the version gives away. */
static int read_version(struct op_cursor *in, uint32_t *version,
			struct op_error *err)
{
	const uint8_t *magic = op_read_bytes(in, MAGIC_SIZE);
	in->big_endian = false;
	*version = op_read_u32(in);
	if (in->failed)
		return op_reject(err, "it is truncated to %zu bytes", in->size);
	if (memcmp(magic, MAGIC, MAGIC_SIZE) != 0)
		return op_reject(err,
				 "it does not start as a sample file does");
	in->big_endian = *version > UINT16_MAX;
	if (in->big_endian)
		*version = __builtin_bswap32(*version);
	if (*version < PP_VERSION_0_9_7 || *version > PP_VERSION_1_0)
		return op_reject(err,
				 "its format is 0x%" PRIx32
				 ", and only 0x11 to 0x13 are known",
				 *version);
	return 0;
}

static int read_counts(struct pp_sample_file *file, struct op_cursor in,
		       const struct pp_abi *abi, struct op_error *err)
{
	const struct pp_field *fields = abi->fields;
	uint64_t capacity = descriptor_field(in, abi, PP_FIELD_CAPACITY);
	uint64_t used = descriptor_field(in, abi, PP_FIELD_USED);
	if (!OP_RESERVE(&file->counts, used))
		return op_out_of_memory(err);
	/* Node 0 only ends the chains. */
	for (uint64_t i = 1; i < used; i++) {
		uint64_t node = node_position(abi, i);
		/* With no checksum, this is what shows overwritten nodes. */
		if (field_at(in, node, fields[PP_FIELD_NEXT]) >= capacity)
			return op_reject(err, "it is corrupt at byte %" PRIu64,
					 node);
		struct pp_key_count entry = {
			field_at(in, node, fields[PP_FIELD_KEY]),
			field_at(in, node, fields[PP_FIELD_COUNT])
		};
		if (entry.count)
			file->counts.items[file->counts.count++] = entry;
	}
	return 0;
}

int pp_sample_file_parse(struct pp_sample_file *file, struct op_cursor in,
			 const struct pp_abi *abi, struct pp_abi *used,
			 struct op_error *err)
{
	uint32_t version;
	struct pp_abi chosen;
	if (read_version(&in, &version, err) < 0 ||
	    choose_abi(in, version, abi, &chosen, err) < 0)
		return -1;
	for (int i = 0; i < PP_HEADER_FIELDS; i++)
		file->header[i] = field_at(in, 0, chosen.fields[i]);
	file->header[PP_FIELD_VERSION] = version;
	if (used)
		*used = chosen;
	return read_counts(file, in, &chosen, err);
}

int pp_sample_file_read(struct pp_sample_file *file, int dir, const char *name,
			const struct pp_abi *abi, struct pp_abi *used,
			struct op_error *err)
{
	OP_AUTO_BUFFER struct op_buffer bytes = { 0 };
	if (op_file_read(dir, name, MAX_FILE_SIZE, &bytes, err) < 0)
		return -1;
	return pp_sample_file_parse(file, op_buffer_cursor(&bytes), abi, used,
				    err);
}

/* Overwrite a field of @out, which has its final size. */
static void set_field(struct op_buffer *out, uint64_t base,
		      struct pp_field field, uint64_t value)
{
	size_t size = out->size;
	out->size = base + field.offset;
	op_put_number(out, value, field.size);
	out->size = size;
}

static uint32_t bucket_of(uint64_t key, uint32_t capacity)
{
	uint32_t folded = (uint32_t)(key >> 32) ^ (uint32_t)key;
	return (folded ^ folded >> 8) % capacity;
}

static void add_node(struct op_buffer *out, const struct pp_abi *abi,
		     uint32_t capacity, uint32_t index,
		     struct pp_key_count entry)
{
	const struct pp_field *fields = abi->fields;
	struct pp_field link = { 0, fields[PP_FIELD_NEXT].size };
	uint64_t node = node_position(abi, index);
	uint64_t head = node_position(abi, capacity) +
			(uint64_t)bucket_of(entry.key, capacity) * link.size;
	set_field(out, node, fields[PP_FIELD_KEY], entry.key);
	set_field(out, node, fields[PP_FIELD_COUNT], entry.count);
	set_field(out, node, fields[PP_FIELD_NEXT],
		  field_at(op_buffer_cursor(out), head, link));
	set_field(out, head, link, index);
}

bool pp_sample_file_encode(const struct pp_sample_file *file,
			   const struct pp_abi *abi, struct op_buffer *out)
{
	uint32_t used = file->counts.count + 1, capacity = FIRST_CAPACITY;
	while (capacity < used)
		capacity *= 2;
	out->big_endian = abi->big_endian;
	if (!op_buffer_extend(out, size_for(abi, capacity)))
		return false;
	memset(out->bytes, 0, out->size);
	memcpy(out->bytes, MAGIC, MAGIC_SIZE);
	for (int i = 0; i < PP_HEADER_FIELDS; i++)
		set_field(out, 0, abi->fields[i], file->header[i]);
	set_field(out, abi->header_size, abi->fields[PP_FIELD_CAPACITY],
		  capacity);
	set_field(out, abi->header_size, abi->fields[PP_FIELD_USED], used);
	/* Repeated keys stay apart, as their sum may not fit in 32 bits. */
	for (uint32_t i = 1; i < used; i++)
		add_node(out, abi, capacity, i, file->counts.items[i - 1]);
	return true;
}

void pp_sample_file_free(struct pp_sample_file *file)
{
	op_array_free(&file->counts);
}
