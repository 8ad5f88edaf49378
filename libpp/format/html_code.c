/* The source and assembly in a page: only what lies around sampled code. */
#include "libop/cleanup.h"
#include "libpp/format/html_page.h"

/* On each side of a sampled one. CONTEXT in libpp/viewer/code.js is the same.
 */
#define CONTEXT_LINES 6
#define CONTEXT_INSTRUCTIONS 8
/* A longer listing loses its stretches without samples. */
#define WHOLE_LISTING 200
#define MAX_LINE_SIZE 400

struct coder {
	struct pp_json *json;
	const struct pp_page *page;
	const struct pp_profile *profile;
	struct pp_source_files files;
	struct pp_sums lines; /* by file and line; the counts are unused */
	OP_ARRAY(uint64_t) addresses; /* of the sites, ascending */
};

static void release(struct coder *coder)
{
	pp_source_files_free(&coder->files);
	pp_sums_free(&coder->lines);
	op_array_free(&coder->addresses);
}

static bool prepare(struct coder *coder)
{
	static const struct pp_source_search search;
	OP_TABLE_EACH(const struct pp_page_file, file, &coder->page->files)
		if (!pp_source_files_add(&coder->files, file->name,
					 file->image))
			return false;
	OP_TABLE_EACH(const struct pp_page_site, site, &coder->page->sites)
		if (!pp_sums_add(&coder->lines, site->file, site->line, 0,
				 (struct op_tally){ 1, 1 }) ||
		    !OP_APPEND(&coder->addresses, site->address))
			return false;
	OP_SORT(&coder->addresses, op_compare_leading_u64);
	return pp_sums_finish(&coder->lines) &&
	       pp_source_files_locate(&coder->files, coder->profile, &search);
}

static void put_sites(struct pp_json *json, const struct pp_page *page)
{
	pp_json_array(json, "sites");
	OP_TABLE_EACH(const struct pp_page_site, site, &page->sites) {
		pp_json_array(json, NULL);
		pp_json_number(json, NULL, site->file);
		pp_json_number(json, NULL, site->line);
		if (site->address)
			pp_json_address(json, NULL, site->address);
		pp_json_end_array(json);
	}
	pp_json_end_array(json);
}

static void put_line(struct pp_json *json, const struct pp_source_text *text,
		     uint32_t number)
{
	struct pp_source_line line = pp_source_line_at(text, number);
	char key[16], copy[MAX_LINE_SIZE + sizeof("...")];
	snprintf(key, sizeof(key), "%u", (unsigned)number);
	snprintf(copy, sizeof(copy), "%.*s%s",
		 (int)OP_MIN(line.size, MAX_LINE_SIZE), line.text,
		 line.size > MAX_LINE_SIZE ? "..." : "");
	pp_json_string(json, key, copy);
}

static void put_lines(struct pp_json *json, const struct pp_source_text *text,
		      struct pp_sum_range sampled)
{
	uint64_t next = 1;
	OP_EACH(sum, &sampled) {
		uint64_t line = sum->minor;
		if (line > next + CONTEXT_LINES)
			next = line - CONTEXT_LINES;
		for (; next <= OP_MIN(line + CONTEXT_LINES, text->ends.count);
		     next++)
			put_line(json, text, next);
	}
}

static void put_file(struct coder *coder, uint32_t id)
{
	const struct pp_page_file *named = op_table_at(&coder->page->files, id);
	const struct pp_source_file *file =
		&coder->files
			 .items[pp_source_files_id(&coder->files, named->name)];
	PP_AUTO_SOURCE_TEXT struct pp_source_text text = { 0 };
	struct op_error ignored;
	const char *trouble = NULL;
	if (!file->path)
		trouble = file->trouble;
	else if (!pp_source_may_be_sent(coder->profile, named->image,
					file->path))
		trouble = "is left out, as the binary's owner may not be able "
			  "to read it";
	else if (pp_source_text_read(&text, file, &ignored) < 0)
		trouble = "cannot be read";
	else if (file->newer)
		trouble =
			"is newer than the binary, so its lines may have moved";

	struct pp_json *json = coder->json;
	pp_json_object(json, NULL);
	pp_json_string(json, "name", file->name);
	pp_json_string(json, "trouble", trouble);
	pp_json_object(json, "lines");
	put_lines(json, &text, pp_sums_of(&coder->lines, id + 1));
	pp_json_end_object(json);
	pp_json_end_object(json);
}

/* Another image's site at such an address only keeps a few lines more. */
static bool is_near_a_site(const struct coder *coder,
			   const struct pp_listing *listing, size_t index)
{
	const struct pp_instruction *all = listing->instructions.items;
	size_t beyond = index + CONTEXT_INSTRUCTIONS + 1;
	uint64_t end = beyond < listing->instructions.count
			       ? all[beyond].address
			       : listing->range.address + listing->range.size;
	const uint64_t *site = OP_FIND_FLOOR(&coder->addresses, end - 1);
	return site &&
	       *site >=
		       all[index - OP_MIN(index, CONTEXT_INSTRUCTIONS)].address;
}

/* Each stretch ends in an entry with no text, at the address that follows it.
 */
static void put_listing(const struct coder *coder,
			const struct pp_listing *listing)
{
	struct pp_json *json = coder->json;
	size_t count = listing->instructions.count;
	bool open = false;
	for (size_t i = 0; i <= count; i++) {
		const struct pp_instruction *next =
			&listing->instructions.items[i];
		bool kept = i < count && (count <= WHOLE_LISTING ||
					  is_near_a_site(coder, listing, i));
		if (kept || open) {
			pp_json_array(json, NULL);
			pp_json_address(json, NULL,
					i < count
						? next->address
						: listing->range.address +
							  listing->range.size);
			pp_json_string(json, NULL, kept ? next->text : NULL);
			pp_json_end_array(json);
		}
		open = kept;
	}
}

static void put_assembly(const struct coder *coder, uint32_t symbol)
{
	const struct pp_profile *profile = coder->profile;
	const char *trouble = NULL;
	pp_json_array(coder->json, "assembly");
	OP_EACH(listed, &coder->page->assembly.images) {
		if (listed->image != profile->names.symbols.items[symbol].image)
			continue;
		if (listed->unlisted.count)
			trouble = listed->trouble;
		OP_EACH(listing, &listed->listings)
			if (pp_function_at(profile, listing->function)
				    ->symbol == symbol)
				put_listing(coder, listing);
	}
	pp_json_end_array(coder->json);
	pp_json_string(coder->json, "trouble", trouble);
}

void pp_page_put_code(struct pp_json *json, const struct pp_page *page)
{
	OP_AUTO(release)
	struct coder coder = { .json = json,
			       .page = page,
			       .profile = page->profiles[PP_AFTER] };
	if (!prepare(&coder)) {
		json->failed = true;
		return;
	}
	put_sites(json, page);
	pp_json_array(json, "files");
	for (uint32_t id = 0; id < page->files.count; id++)
		put_file(&coder, id);
	pp_json_end_array(json);

	pp_json_array(json, "hot");
	OP_EACH(hot, &page->hot) {
		pp_json_object(json, NULL);
		pp_json_number(json, "frame",
			       page->frame_of_symbol[PP_AFTER][hot->symbol]);
		pp_json_number(json, "start", hot->start);
		put_assembly(&coder, hot->symbol);
		pp_json_end_object(json);
	}
	pp_json_end_array(json);
}
