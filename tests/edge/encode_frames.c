/* Encodes the samples on standard input: encode_frames TYPE CHANNELS COUNT_PER_FRAME COUNTER */
#include <stdio.h>
#include <stdlib.h>

#include "judder_frame.h"

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    judder_stream stream = {(judder_type)atoi(argv[1]), (uint8_t)atoi(argv[2]), 0.5f,
                            (uint32_t)strtoul(argv[4], NULL, 10)};
    const size_t row = (stream.type == JUDDER_INT16 ? 2u : 4u) * stream.channels;
    const size_t most = (size_t)atoi(argv[3]);
    static uint8_t samples[2 * JUDDER_MAX_PAYLOAD], out[JUDDER_FRAME_SIZE(2 * JUDDER_MAX_PAYLOAD)];
    for (size_t count; (count = fread(samples, row, most, stdin)) > 0;) {
        const size_t capacity = JUDDER_FRAME_SIZE(count * row);
        const size_t size = judder_encode(&stream, samples, count, out, capacity);
        if (size == 0) return 1;
        if (size > capacity) abort();
        fwrite(out, 1, size, stdout);
    }
    return 0;
}
