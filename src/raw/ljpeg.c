#include "raw/ljpeg.h"

#include "base/error.h"
#include "base/memory.h"
#include "image/bytes.h"

enum { SOF3 = 0xffc3, DHT = 0xffc4, SOI = 0xffd8, SOS = 0xffda, DRI = 0xffdd };
enum { MAX_COMPONENTS = 4, MAX_TABLES = 4, MAX_CODE = 16, QUICK_BITS = 10, MAX_SAMPLE_BYTES = 4 };

// A code says how many bits of a difference follow it.
typedef struct symbol {
    uint8_t total; // The bits of both. 0: the code is longer than QUICK_BITS, or none.
    uint8_t size;  // Of the difference. 16 stands for 32768, and has no bits.
} symbol;

typedef struct huffman {
    const uint8_t *counts; // Of the codes of each length. Their sizes follow.
    symbol quick[1 << QUICK_BITS];
} huffman;

typedef struct scan {
    int precision, components, predictor;
    size_t length, rows; // A row's length is in samples.
    huffman tables[MAX_TABLES];
    const huffman *table_of[MAX_COMPONENTS];
    gn_mapped data;
} scan;

static symbol symbol_of(int length, int size)
{
    return (symbol){(uint8_t)(length + size % 16), (uint8_t)size};
}

// Returns the bytes that it took, or 0 if it is malformed.
static size_t read_table(scan *s, gn_mapped segment)
{
    if (segment.size <= MAX_CODE || segment.data[0] >= MAX_TABLES)
        return 0;
    huffman *table = &s->tables[segment.data[0]];
    *table = (huffman){segment.data + 1};
    size_t at = 1 + MAX_CODE;
    for (int length = 1, code = 0; length <= MAX_CODE; length++, code *= 2)
        for (int i = 0; i < table->counts[length - 1]; i++, code++, at++) {
            if (at >= segment.size || segment.data[at] > 16 || code >> length)
                return 0;
            for (int k = 0, spare = QUICK_BITS - length; spare >= 0 && k < 1 << spare; k++)
                table->quick[(code << spare) + k] = symbol_of(length, segment.data[at]);
        }
    return at;
}

static bool read_tables(scan *s, gn_mapped segment)
{
    for (size_t size; segment.size; segment = gn_skip(segment, size))
        if (!(size = read_table(s, segment)))
            return false;
    return true;
}

static bool read_frame(scan *s, gn_mapped segment)
{
    s->precision = (int)gn_uint_at(segment, 0, 1, true);
    s->rows = gn_uint_at(segment, 1, 2, true);
    s->components = (int)gn_uint_at(segment, 5, 1, true);
    s->length = gn_uint_at(segment, 3, 2, true) * s->components;
    for (int c = 0; c < s->components; c++)
        if (gn_uint_at(segment, 7 + 3 * c, 1, true) != 0x11)
            return false;
    return s->precision >= 2 && s->precision <= 16 && s->components <= MAX_COMPONENTS;
}

static bool read_scan_header(scan *s, gn_mapped segment)
{
    const size_t tail = 1 + 2 * (size_t)s->components;
    if (!s->length || segment.size != tail + 3 || segment.data[0] != s->components)
        return false;
    for (int c = 0; c < s->components; c++) {
        const int table = segment.data[2 + 2 * c] >> 4;
        if (table >= MAX_TABLES || !s->tables[table].counts)
            return false;
        s->table_of[c] = &s->tables[table];
    }
    s->predictor = segment.data[tail];
    return s->predictor >= 1 && s->predictor <= 7 && !segment.data[tail + 2];
}

static bool read_headers(scan *s, gn_mapped stream)
{
    if (gn_uint_at(stream, 0, 2, true) != SOI)
        return false;
    for (size_t at = 2;;) {
        const uint64_t marker = gn_uint_at(stream, at, 2, true),
                       size = gn_uint_at(stream, at + 2, 2, true);
        const gn_mapped segment = gn_slice(stream, at + 4, size - 2);
        at += 2 + size;
        if (marker < 0xff00 || size < 2 || (marker == SOF3 && !read_frame(s, segment)) ||
            (marker == DHT && !read_tables(s, segment)) ||
            (marker == DRI && gn_uint_at(segment, 0, 2, true)))
            return false;
        if (marker == SOS) {
            s->data = gn_skip(stream, at);
            return read_scan_header(s, segment);
        }
    }
}

bool gn_ljpeg_is_plain(gn_mapped stream)
{
    return read_headers(&(scan){0}, stream);
}

// Copies the data up to the next marker without the zero that follows each 0xff. Returns its size.
static size_t unstuff(uint8_t *out, gn_mapped data)
{
    size_t size = 0;
    for (const uint8_t *mark; data.size; data = gn_skip(data, mark - data.data + 2)) {
        mark = memchr(data.data, 0xff, data.size);
        const size_t run = mark ? (size_t)(mark - data.data) : data.size;
        memcpy(out + size, data.data, run);
        size += run;
        if (run + 1 >= data.size || data.data[run + 1])
            break;
        out[size++] = 0xff;
    }
    return size;
}

typedef struct reader {
    const uint8_t *next;
    uint64_t bits; // From the highest.
    unsigned count;
    unsigned faults; // Not 0 after a code that no table has.
} reader;

static symbol find_long_code(const huffman *table, uint64_t bits)
{
    const uint8_t *sizes = table->counts + MAX_CODE;
    for (unsigned length = 1, first = 0; length <= MAX_CODE; length++) {
        const unsigned index = (unsigned)(bits >> (64 - length)) - first,
                       count = table->counts[length - 1];
        if (index < count)
            return symbol_of((int)length, sizes[index]);
        sizes += count;
        first = 2 * (first + count);
    }
    return (symbol){0};
}

static inline int read_difference(reader *r, const huffman *table)
{
    uint64_t word;
    memcpy(&word, r->next, sizeof word);
    r->bits |= GUINT64_FROM_BE(word) >> r->count;
    r->next += (63 - r->count) / 8;
    r->count |= 56;
    symbol s = table->quick[r->bits >> (64 - QUICK_BITS)];
    if (G_UNLIKELY(!s.total)) {
        s = find_long_code(table, r->bits);
        r->faults |= !s.total;
    }
    const int mask = (1 << s.size) - 1, value = (int)(r->bits >> 1 >> (63 - s.total)) & mask;
    r->bits <<= s.total;
    r->count -= s.total;
    // A difference whose first bit is 0 is negative. That is too random for a branch.
    return G_UNLIKELY(s.size == 16) ? 32768 : value - (mask & -(2 * value <= mask));
}

static inline int predict(int predictor, int left, int above, int corner)
{
    switch (predictor) {
    case 1: return left;
    case 2: return above;
    case 3: return corner;
    case 4: return left + above - corner;
    case 5: return left + ((above - corner) >> 1);
    case 6: return above + ((left - corner) >> 1);
    default: return (left + above) >> 1;
    }
}

// Inlined twice, since nearly all files use the first predictor.
static inline __attribute__((always_inline)) void
read_row(reader *from, const scan *s, int predictor, uint16_t *restrict row, const uint16_t *above)
{
    reader r = *from;
    const size_t step = s->components, length = s->length;
    for (size_t c = 0; c < step; c++)
        row[c] = (uint16_t)(above[c] + read_difference(&r, s->table_of[c]));
    for (size_t i = step, c = 0; i < length; i++, c = c + 1 < step ? c + 1 : 0)
        row[i] = (uint16_t)(predict(predictor, row[i - step], above[i], above[i - step]) +
                            read_difference(&r, s->table_of[c]));
    *from = r;
}

static bool exceeds(const uint16_t *row, size_t length, int precision)
{
    uint16_t all = 0;
    for (size_t i = 0; i < length; i++)
        all |= row[i];
    return all >> precision;
}

// Stores samples that start at `position` in the stream.
static void store(const gn_ljpeg_target *t, size_t position, const uint16_t *samples, size_t count)
{
    const size_t length = t->length, wanted = MIN(count, t->rows * length - position);
    for (size_t done = 0, run; done < wanted; done += run) {
        const size_t x = (position + done) % length;
        run = MIN(wanted - done, length - x);
        if (x >= t->kept)
            continue;
        uint16_t *to = t->samples + (position + done) / length * t->stride + x;
        const size_t kept = MIN(run, t->kept - x);
        memcpy(to, samples + done, kept * sizeof *to);
        for (size_t i = 0; t->curve && i < kept; i++)
            to[i] = t->curve[to[i]];
    }
}

// `data` is followed by zeros enough for a row. `rows` has room for two.
static bool read_rows(const scan *s, gn_mapped data, uint16_t *rows, const gn_ljpeg_target *target)
{
    reader r = {data.data};
    for (int c = 0; c < s->components; c++)
        rows[s->length + c] = (uint16_t)(1 << (s->precision - 1));
    for (size_t y = 0; y * s->length < target->rows * target->length; y++) {
        uint16_t *row = rows + y % 2 * s->length;
        const uint16_t *above = rows + (y + 1) % 2 * s->length;
        if (y == 0 || s->predictor == 1)
            read_row(&r, s, 1, row, above);
        else
            read_row(&r, s, s->predictor, row, above);
        if (y >= s->rows || r.faults ||
            (size_t)(r.next - data.data) * 8 - r.count > data.size * 8 ||
            exceeds(row, s->length, s->precision))
            return false;
        store(target, y * s->length, row, s->length);
    }
    return true;
}

static bool fail_as_damaged(gn_error *err)
{
    return gn_fail(err, GN_ERROR_FORMAT, "the sensor data is truncated or damaged");
}

bool gn_ljpeg_decode(gn_mapped stream, const gn_ljpeg_target *target, gn_error *err)
{
    scan s = {0};
    if (!read_headers(&s, stream))
        return fail_as_damaged(err);
    // Stuffing at most doubles the bytes that the wanted samples can take.
    s.data.size =
        MIN(s.data.size, 2 * (target->rows * target->length + s.length) * MAX_SAMPLE_BYTES);
    const size_t padding = s.length * MAX_SAMPLE_BYTES + 2 * sizeof(uint64_t);
    uint8_t *data = gn_alloc(1, s.data.size + padding, err);
    uint16_t *rows = data ? gn_zalloc(2 * s.length, sizeof *rows, err) : NULL;
    bool ok = rows != NULL;
    if (ok) {
        const size_t size = unstuff(data, s.data);
        memset(data + size, 0, padding);
        ok = read_rows(&s, (gn_mapped){data, size}, rows, target) || fail_as_damaged(err);
    }
    free(data);
    free(rows);
    return ok;
}
