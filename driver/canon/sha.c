#include "canon/sha.h"

#include <openssl/evp.h>

od_status od_sha_digest(od_sha *sha, od_span message, uint8_t digest[OD_DIGEST_SIZE], od_error *error)
{
    if (!sha->algorithm)
        sha->algorithm = EVP_MD_fetch(NULL, "SHA256", NULL);
    if (!sha->context)
        sha->context = EVP_MD_CTX_new();
    if (!sha->algorithm || !sha->context || !EVP_DigestInit_ex(sha->context, sha->algorithm, NULL) ||
        !EVP_DigestUpdate(sha->context, message.data, message.size) ||
        !EVP_DigestFinal_ex(sha->context, digest, NULL))
        return od_fail(error, "OpenSSL could not compute SHA-256");
    return OGRDELTA_OK;
}

void od_sha_free(od_sha *sha)
{
    EVP_MD_CTX_free(sha->context);
    EVP_MD_free(sha->algorithm);
    *sha = (od_sha){0};
}

od_status od_sha_text(od_span message, char text[OD_DIGEST_TEXT], od_error *error)
{
    od_sha sha = {0};
    uint8_t digest[OD_DIGEST_SIZE] = {0};
    od_status status = od_sha_digest(&sha, message, digest, error);
    od_hex(digest, sizeof digest, text);
    od_sha_free(&sha);
    return status;
}
