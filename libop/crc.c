#include "libop/crc.h"

#include "libop/cursor.h"

#include <pthread.h>

#define POLYNOMIAL UINT64_C(0xc96c5795d7870f42)

/* tables[n][b] is the CRC of byte b followed by n zero bytes. */
static uint64_t tables[8][256];

static void fill_tables(void)
{
	for (unsigned byte = 0; byte < 256; byte++) {
		uint64_t crc = byte;
		for (unsigned bit = 1; bit <= 64; bit++) {
			crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
			if (bit % 8 == 0)
				tables[bit / 8 - 1][byte] = crc;
		}
	}
}

uint64_t op_crc64(uint64_t crc, const void *bytes, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, fill_tables);

	struct op_cursor in = op_cursor_over(bytes, size, false);
	crc = ~crc;
	while (op_cursor_left(&in) >= 8) {
		uint64_t word = crc ^ op_read_u64(&in);
		crc = 0;
#pragma GCC unroll 8
		for (unsigned i = 0; i < 8; i++)
			crc ^= tables[7 - i][word >> 8 * i & 0xff];
	}
	while (op_cursor_left(&in))
		crc = tables[0][(crc ^ op_read_u8(&in)) & 0xff] ^ crc >> 8;
	return ~crc;
}
