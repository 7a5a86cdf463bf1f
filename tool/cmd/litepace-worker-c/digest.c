//go:build cgo

#include "program.h"

#include <string.h>

// XXH64 with a seed of 0, as https://github.com/Cyan4973/xxHash/blob/dev/doc/xxhash_spec.md defines it.

static const uint64_t P1 = 0x9e3779b185ebca87, P2 = 0xc2b2ae3d27d4eb4f, P3 = 0x165667b19e3779f9,
                      P4 = 0x85ebca77c2b2ae63, P5 = 0x27d4eb2f165667c5;

static inline uint64_t rotate(uint64_t x, int by) { return x << by | x >> (64 - by); }
static inline uint64_t absorb(uint64_t lane, uint64_t input) { return rotate(lane + input * P2, 31) * P1; }
static inline uint64_t read32(const uint8_t *p) { return p[0] | p[1] << 8 | p[2] << 16 | (uint32_t)p[3] << 24; }
static inline uint64_t read64(const uint8_t *p) { return read32(p) | read32(p + 4) << 32; }

static uint64_t digest_bytes(const uint8_t *p, size_t length) {
	const uint8_t *end = p + length;
	uint64_t h = P5;
	if (length >= 32) {
		uint64_t lanes[4] = {P1 + P2, P2, 0, -P1};
		while (end - p >= 32)
			for (int i = 0; i < 4; i++, p += 8) lanes[i] = absorb(lanes[i], read64(p));
		h = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
		for (int i = 0; i < 4; i++) h = (h ^ absorb(0, lanes[i])) * P1 + P4;
	}
	h += length;
	for (; end - p >= 8; p += 8) h = rotate(h ^ absorb(0, read64(p)), 27) * P1 + P4;
	for (; end - p >= 4; p += 4) h = rotate(h ^ read32(p) * P1, 23) * P2 + P3;
	for (; p < end; p++) h = rotate(h ^ *p * P5, 11) * P1;
	h = (h ^ h >> 33) * P2;
	h = (h ^ h >> 29) * P3;
	return h ^ h >> 32;
}

static inline uint64_t digest_integer(uint64_t n) {
	const uint64_t golden = 0x9e3779b97f4a7c15;
	uint64_t h = (n + golden) * golden;
	return (h ^ h >> 32) * golden;
}

static uint64_t digest_value(const value *v, const char *bytes) {
	double real;
	switch (v->kind) {
	case SQLITE_INTEGER:
		return digest_integer(v->bits);
	case SQLITE_FLOAT:
		memcpy(&real, &v->bits, sizeof real);
		bool whole = real > -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real;
		return digest_integer(whole ? (uint64_t)(int64_t)real : v->bits);
	case SQLITE_NULL:
		return 0;
	default:
		return digest_bytes((const uint8_t *)bytes + v->bits, v->length);
	}
}

uint64_t digest_rows(const value *values, const char *bytes, int64_t rows, int columns, int digested) {
	if (digested == NO_COLUMN) return 0;
	uint64_t sum = 0;
	for (; rows > 0; rows--, values += columns) {
		uint64_t row = digested == ALL_COLUMNS ? 0 : digest_value(&values[digested], bytes);
		for (int i = 0; digested == ALL_COLUMNS && i < columns; i++) row = digest_integer(row) + digest_value(&values[i], bytes);
		sum += row;
	}
	return sum;
}

uint64_t do_work(int64_t steps) {
	uint64_t x = 0;
	for (; steps > 0; steps--) x = digest_integer(x);
	return x;
}
