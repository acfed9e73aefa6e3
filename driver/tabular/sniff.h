/* Finds the separator and the header of a text file. It splits the first rows with each likely separator, and
 * keeps the one that shows the policy's columns best. */
#ifndef OD_SNIFF_H
#define OD_SNIFF_H

#include "tabular/header.h"

typedef struct od_layout {
    od_syntax syntax;
    bool headless;      /* the open option HEADERS=NO */
    size_t rows_before; /* the data: titles and the header */
    size_t width;       /* of the header, or else of the first row; 0 if there is none */
} od_layout;

/* `head` is any bytes, best UTF-8. `whole` says that the file has no more. `usual` is the separator that the
 * file's name suggests. Only a lack of memory is an error. */
od_status od_sniff(const od_policy *policy, od_span head, bool whole, char usual, od_layout *layout,
                   od_error *error);

#endif
