/* What the supplier says of a layer and its columns, as comments. PostgreSQL has no aliases, so one stands in
 * for a comment that is missing. Its domains are constraints, which would refuse rows, so none is made. */
#include <cpl_string.h>

#include "apply/postgres/postgres.h"

od_status od_postgres_annotate(od_target *target, const od_field *field, const od_column *about, bool is_new,
                               od_error *error)
{
    od_database *db = target->db;
    const char *text = about->comment ? about->comment : about->alias;
    const char *encoding = PQparameterStatus(od_postgres_of(db)->connection, "server_encoding");
    od_answer quoted;
    /* A comment that the server cannot encode must not stop the rows. */
    if (!is_new || !text || !CPLIsUTF8(text, -1) || !encoding || strcmp(encoding, "UTF8") != 0)
        return OGRDELTA_OK;
    OD_TRY(OD_ASK(db, &quoted, error, "SELECT quote_literal($1::text)", text));
    if (!field)
        return od_database_run(db, error, "COMMENT ON TABLE %s IS %s", target->sql,
                               od_answer_at(&quoted, 0, 0));
    return od_database_run(db, error, "COMMENT ON COLUMN %s.%s IS %s", target->sql,
                           od_database_quote(db, field->name), od_answer_at(&quoted, 0, 0));
}
