/* SHA-256 through OpenSSL. An od_sha keeps OpenSSL's state from one row to the next, which more than
 * halves the time for a short message. */
#ifndef OD_SHA_H
#define OD_SHA_H

#include <openssl/types.h>

#include "base/value.h"

enum { OD_DIGEST_SIZE = 32, OD_DIGEST_TEXT = 2 * OD_DIGEST_SIZE + 1 };

/* Starts as {0}. One thread at a time may use it. */
typedef struct od_sha {
    EVP_MD *algorithm;
    EVP_MD_CTX *context;
} od_sha;

od_status od_sha_digest(od_sha *sha, od_span message, uint8_t digest[OD_DIGEST_SIZE], od_error *error);
void od_sha_free(od_sha *sha);

/* For a single message. */
od_status od_sha_text(od_span message, char text[OD_DIGEST_TEXT], od_error *error);

/* The digest in hexadecimal, which `text` holds; null for NULL. */
static inline od_value od_digest_value(const uint8_t *digest, char text[OD_DIGEST_TEXT])
{
    if (digest)
        od_hex(digest, OD_DIGEST_SIZE, text);
    return od_text(digest ? text : NULL);
}

#endif
