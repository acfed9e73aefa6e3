/* The input is the answer of a feature service. Read from a file, in pieces, it must say the same. */
#include <cpl_vsi.h>

#include "fuzz.h"
#include "source/check/answer.h"

#define PATH "/vsimem/answer"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { FIRST_PIECE = 1 << 16 };
    od_answer whole = od_answer_of_bytes((od_span){data, size}), pieces;
    REQUIRE(whole.matched >= -1 && whole.held >= -1 && (!whole.is_counted || whole.is_collection));
    REQUIRE(!whole.next.size || (whole.has_more && whole.next.data[whole.next.size - 1] == 0));

    if (size % 16) { /* the rest is slow */
        od_buffer_free(&whole.next);
        return 0;
    }
    /* Blanks in front put the middle of the input at the edge of a piece. */
    od_buffer padded = {0};
    od_buffer_printf(&padded, "%*s", (int)(FIRST_PIECE - size / 2 % FIRST_PIECE), "");
    od_put(&padded, data, size);
    VSIFCloseL(VSIFileFromMemBuffer(PATH, padded.data, padded.size, FALSE));
    if (od_answer_of_file(PATH, &pieces)) {
        REQUIRE(!whole.is_counted ||
                (pieces.is_counted && pieces.held == whole.held && pieces.matched == whole.matched &&
                 pieces.has_more == whole.has_more && strcmp(pieces.error, whole.error) == 0));
        od_buffer_free(&pieces.next);
    }
    VSIUnlink(PATH);
    od_buffer_free(&padded);
    od_buffer_free(&whole.next);
    return 0;
}
