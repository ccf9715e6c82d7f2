/* Encoder for judder's serial frames. C99, no allocation, any byte order. See README.md. */
#ifndef JUDDER_FRAME_H
#define JUDDER_FRAME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { JUDDER_INT16 = 0, JUDDER_INT32 = 1, JUDDER_FLOAT32 = 2 } judder_type;

typedef struct {
    judder_type type;
    uint8_t channels;
    float scale;      /* g per count */
    uint32_t counter; /* index of the next sample; add to it for samples that you lose */
} judder_stream;

#define JUDDER_MAX_PAYLOAD 8000u

/* A buffer size that is enough for `payload` bytes of samples. */
#define JUDDER_FRAME_SIZE(payload) ((payload) + 13u + ((payload) + 13u) / 254u + 3u)

/* Encodes `count` samples of every channel, interleaved (x y z x y z ...), and advances the
 * counter. Returns the number of bytes to send, or 0 if the frame is empty or does not fit. */
size_t judder_encode(judder_stream *stream, const void *samples, size_t count, uint8_t *out,
                     size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
