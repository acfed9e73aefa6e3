/* What a column's name suggests. Names are read as words: parcelId, PARCEL_ID and "Parcel ID" are alike. */
#ifndef OD_HINTS_H
#define OD_HINTS_H

#include <stdbool.h>

/* How good a key the name promises. */
typedef enum od_rank { OD_RANK_NUMBER, OD_RANK_OTHER, OD_RANK_NAME, OD_RANK_CODE, OD_RANK_ID } od_rank;

/* What a catalogue's column says about the thing that its row lists, strongest first. */
typedef enum od_signal { OD_SIGNAL_CONTENT, OD_SIGNAL_TIME, OD_SIGNAL_SIZE, OD_SIGNAL_NONE } od_signal;

typedef struct od_hints {
    od_rank rank;
    od_signal signal;
    bool lists;      /* names what a catalogue lists: table_name, path */
    bool row_number; /* OBJECTID, fid */
    bool measure;    /* area, pop_max */
    bool derived;    /* Shape_Area */
    bool global_id;  /* Esri's, which many exports make anew */
    bool prose;      /* description, remarks */
    bool export;     /* has a word such as "exported" */
    bool stamp;      /* and one that makes it a time or the number of a batch */
    bool edited;     /* updated_at */
} od_hints;

od_hints od_hints_of(const char *name);

#endif
