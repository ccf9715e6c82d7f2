#include "judder_frame.h"

#include <string.h>

/* Stuffs bytes and sums them in one pass, so that the frame needs no second buffer. */
typedef struct {
    uint8_t *next;
    uint8_t *code; /* where the length of the current COBS group goes */
    uint16_t crc;
} writer;

static void end_group(writer *w) {
    *w->code = (uint8_t)(w->next - w->code);
    w->code = w->next++;
}

static void put(writer *w, uint8_t byte) {
    /* CRC-16, polynomial 0x1021, a byte at a time and without a table */
    uint16_t x = (uint16_t)((w->crc >> 8) ^ byte);
    x = (uint16_t)(x ^ (x >> 4));
    w->crc = (uint16_t)((w->crc << 8) ^ (x << 12) ^ (x << 5) ^ x);

    if (byte != 0) *w->next++ = byte;
    if (byte == 0 || w->next - w->code == 255) end_group(w);
}

/* Little-endian, from a 2-byte or 4-byte value in the processor's own order. */
static void put_value(writer *w, const void *value, size_t size) {
    uint32_t bits;
    if (size == 2) {
        uint16_t half;
        memcpy(&half, value, 2);
        bits = half;
    } else {
        memcpy(&bits, value, 4);
    }
    for (; size > 0; size--, bits >>= 8) put(w, (uint8_t)bits);
}

size_t judder_encode(judder_stream *stream, const void *samples, size_t count, uint8_t *out,
                     size_t capacity) {
    const size_t size = stream->type == JUDDER_INT16 ? 2 : 4;
    const size_t row = size * stream->channels;
    if (row == 0 || count == 0 || count > JUDDER_MAX_PAYLOAD / row) return 0;
    if (capacity < JUDDER_FRAME_SIZE(count * row)) return 0;

    writer w = {out + 2, out + 1, 0xFFFF};
    out[0] = 0;
    put(&w, 1); /* version */
    put(&w, (uint8_t)stream->type);
    put(&w, stream->channels);
    put_value(&w, &stream->counter, 4);
    put_value(&w, &stream->scale, 4);
    for (size_t at = 0; at < count * row; at += size) {
        put_value(&w, (const uint8_t *)samples + at, size);
    }
    const uint16_t crc = w.crc;
    put(&w, (uint8_t)(crc >> 8));
    put(&w, (uint8_t)crc);
    end_group(&w);
    *w.code = 0;

    stream->counter += (uint32_t)count;
    return (size_t)(w.next - out);
}
